package cluster

import (
	"cmp"
	"crypto/tls"
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"
)

// PodSet is what the inventory says of the pods of one part of an add-on.
type PodSet struct {
	Image    string
	Selector []Label
	Replicas int
	Allowance
}

// Allowance is a container's share of its node. An empty field sets nothing.
type Allowance struct{ CPURequest, CPULimit, MemoryRequest, MemoryLimit string }

// PublicRoute is a host name on the router, with the operator's certificate for it if there is one.
type PublicRoute struct {
	Host          string
	Cert, Key, CA []byte
}

const mostPods = 100

var goDuration = regexp.MustCompile(`^\d+[smh]$`)

// requestWithin lowers a request to its limit, above which the API refuses it.
func (r *reader) requestWithin(request, limit string) string {
	asked, most := r.amount(request), r.amount(limit)
	if asked == "" || most == "" {
		return asked
	}
	if parsed := resource.MustParse(asked); parsed.Cmp(resource.MustParse(most)) <= 0 {
		return asked
	}
	if r.isSet(request) {
		r.warn(request, "is above "+limit+", and is lowered to it", "")
	}
	return most
}

func (r *reader) publicRoute(host, fallback, cert, key, ca string) PublicRoute {
	route := PublicRoute{Host: cmp.Or(r.hostname(host), fallback), Cert: r.file(cert), Key: r.file(key), CA: r.file(ca)}
	r.certificates(ca, route.CA)
	switch _, err := tls.X509KeyPair(route.Cert, route.Key); {
	case r.text(cert) == "" && r.text(key) != "":
		r.refuse(key, "is a key without a certificate", "set "+cert)
	case r.text(cert) != "" && r.text(key) == "":
		r.refuse(cert, "is a certificate without a key", "set "+key)
	case len(r.certificates(cert, route.Cert)) > 0 && route.Key != nil && err != nil:
		r.refuse(key, "is not the unencrypted key of "+cert, "name the matching key")
	}
	return route
}

// Deployment is what an inventory says of the pods of one deployment.
type Deployment struct {
	Image    string
	Selector []Label
	Replicas int
}

// readDeployment gives one replica. Both variables are in the parts' tables; selector may be empty.
func readDeployment(r *reader, c *Cluster, image, selector string) Deployment {
	return Deployment{Image: r.imageNamedBy(c, image), Selector: r.placedBy(selector), Replicas: 1}
}
