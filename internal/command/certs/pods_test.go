package certs

import (
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
	"github.com/shiftctl/shiftctl/internal/resource/api"
)

func TestAPodRestartsForAServingCertificateThatTheControllersReplaced(t *testing.T) {
	cert := pkitest.Issue(t, nil, "webconsole", pkitest.Server("webconsole.openshift-web-console.svc")).Cert
	chain, err := pki.ParseCertificates(cert)
	if err != nil {
		t.Fatal(err)
	}
	ofControllers := map[string]string{api.ServingEndAnnotation: chain[0].NotAfter.Format(time.RFC3339)}
	for name, c := range map[string]struct {
		annotations map[string]string
		started     time.Duration
		want        bool
	}{
		"started before it was issued": {ofControllers, -time.Hour, true},
		"started since":                {ofControllers, time.Hour, false},
		"an operator's own secret":     {nil, -time.Hour, false},
	} {
		secret := expiry.Secret{Data: api.Data{"tls.crt": cert}}
		secret.Metadata = kube.Metadata{Namespace: "openshift-web-console", Name: "webconsole-serving-cert", Annotations: c.annotations}
		var pod kube.Pod
		pod.Metadata.Namespace, pod.Spec.NodeName, pod.Spec.RestartPolicy = secret.Metadata.Namespace, "master1", "Always"
		pod.Spec.Volumes = []kube.Volume{{Secret: &kube.SecretVolume{SecretName: secret.Metadata.Name}}}
		pod.Status.ContainerStatuses = []kube.ContainerStatus{
			{State: kube.ContainerState{Running: &struct{ StartedAt time.Time }{chain[0].NotBefore.Add(c.started)}}},
		}
		files := podFiles{issued: map[kube.Ref]time.Time{secret.Ref(): secret.ServingSince()}}
		if got := files.affect(pod); got != c.want {
			t.Errorf("%s: restarts = %t, want %t", name, got, c.want)
		}
	}
}
