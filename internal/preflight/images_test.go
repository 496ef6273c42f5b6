package preflight

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestImageFailuresAreToldApart(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		switch {
		case password != "right":
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(r.URL.Path, "/busy/"):
			w.WriteHeader(http.StatusTooManyRequests)
		case strings.Contains(r.URL.Path, "/part/") && !strings.Contains(r.URL.Path, "pod"):
			w.WriteHeader(http.StatusNotFound)
		default:
			w.Header().Set("Content-Type", "application/vnd.docker.distribution.manifest.v2+json")
			w.Header().Set("Content-Length", "2")
			w.Header().Set("Docker-Content-Digest", "sha256:"+strings.Repeat("a", 64))
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	// The test's host dials this machine, whatever the name.
	registry := fmt.Sprint("example.com:", netip.MustParseAddrPort(server.Listener.Addr().String()).Port())
	const login = "oreg_auth_user=u\noreg_auth_password="

	for name, test := range map[string]struct {
		directory, lines, hostLogin string
		untrusted, onHost           bool
		want                        []string
	}{
		"all there":    {directory: "all", lines: login + "right"},
		"some missing": {directory: "part", lines: login + "right", want: []string{"node:v3.11: not found", "deployer:v3.11.0: not found"}},
		"a wrong password": {
			directory: "all", lines: login + "wrong",
			want: []string{
				`login rejected (401) for user "u" [also affects ` + registry + "/all/node:v3.11 also affects " + registry +
					`/all/deployer:v3.11.0] Check oreg_auth_password (`,
			},
		},
		"no login":         {directory: "all", want: []string{"requires a login (401)"}},
		"the host's login": {directory: "all", hostLogin: `{"auths": {"` + registry + `": {"auth": "dTpyaWdodA=="}}}`},
		"rate limit":       {directory: "busy", lines: login + "right", want: []string{"rate-limited by the registry (429)"}},
		"untrusted":        {directory: "all", lines: login + "right", untrusted: true, want: []string{"certificate is not trusted"}},
		"insecure":         {directory: "all", lines: login + "right\nopenshift_docker_insecure_registries=" + registry, untrusted: true},
		"already pulled":   {directory: "part", untrusted: true, onHost: true},
	} {
		t.Run(name, func(t *testing.T) {
			m := newHost(t)
			m.Program("getent", `[ "$3" = example.com ] && echo 127.0.0.1 STREAM`)
			m.Program("systemctl", fmt.Sprint(test.onHost))
			m.Program("docker", "")
			m.Files[layout.RootDockerConfig] = []byte(test.hostLogin)
			if !test.untrusted {
				m.Files["/etc/pki/tls/certs/ca-bundle.crt"] = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
			}
			subject := worker(t, m, "oreg_url="+registry+"/"+test.directory+"/${component}:${version}", test.lines)
			resourcetest.WantProblems(t, imagesPullable(t.Context(), subject), test.want...)
		})
	}
}

// plainRegistry answers over HTTP on the loopback, which docker counts as insecure.
func plainRegistry(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func serveManifest(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/vnd.docker.distribution.manifest.v2+json")
	_, _ = io.WriteString(w, "{}")
}

func TestASlowRegistryIsWaitedForAndASilentOneIsNot(t *testing.T) {
	answer := make(chan struct{})
	host := plainRegistry(t, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-answer:
			serveManifest(w, r)
		case <-r.Context().Done():
		}
	})
	find := func(limit time.Duration) func(context.Context, Subject) error {
		return func(ctx context.Context, s Subject) error {
			probe, err := newRegistryProbe(ctx, s, host)
			if err != nil {
				return err
			}
			probe.timeout.remark, probe.timeout.answer = time.Millisecond, limit
			return probe.find(ctx, host+"/origin/pod:v3.11")
		}
	}
	s := worker(t, newHost(t))
	resourcetest.WantProblems(t, find(time.Second)(t.Context(), s), "timed out: connected, but no response within 1s")
	time.AfterFunc(500*time.Millisecond, func() { close(answer) })
	wantNotice(t, find(time.Minute), s, "has not answered")
}

func TestImagesAreAskedForThroughDockersProxy(t *testing.T) {
	proxy := plainRegistry(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusProxyAuthRequired) })
	m := newHost(t)
	m.Program("systemctl", "false")
	m.Files[dockerSysconfig] = []byte("HTTP_PROXY='http://user:planted@" + proxy + "'\n")
	s := worker(t, m, "oreg_url=registry.example.com/o/${component}:${version}")
	err := imagesPullable(t.Context(), s)
	resourcetest.WantProblems(t, err, "login rejected (407) by the proxy "+proxy)
	if said := fmt.Sprint(engine.Problems(err)); strings.Contains(said, "planted") || !strings.Contains(said, dockerSysconfig) {
		t.Errorf("want the file and not the password: %s", said)
	}
	m.Files[dockerSysconfig] = append(m.Files[dockerSysconfig], "NO_PROXY=.example.com\n"...)
	resourcetest.WantProblems(t, imagesPullable(t.Context(), s), "cannot resolve registry.example.com")
}
