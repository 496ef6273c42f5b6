package cluster

import (
	"cmp"
	"crypto/tls"
	"maps"

	"k8s.io/apimachinery/pkg/api/resource"
)

// PodSet is what the inventory says of the pods of one part of an add-on.
type PodSet struct {
	Image    string
	Selector []Label
	Replicas int
	ComputeResources
}

// ComputeResources is a container's share of its node. An empty field sets nothing.
type ComputeResources struct{ CPURequest, CPULimit, MemoryRequest, MemoryLimit string }

// Resources returns the requests and limits of a container, as the API takes them.
func (a ComputeResources) Resources() map[string]map[string]string {
	resources := map[string]map[string]string{
		"requests": {"cpu": a.CPURequest, "memory": a.MemoryRequest},
		"limits":   {"cpu": a.CPULimit, "memory": a.MemoryLimit},
	}
	for kind, amounts := range resources {
		if maps.DeleteFunc(amounts, func(_, amount string) bool { return amount == "" }); len(amounts) == 0 {
			delete(resources, kind)
		}
	}
	return resources
}

// PublicRoute is a host name on the router, with the operator's certificate for it if there is one.
type PublicRoute struct {
	Host          string
	Cert, Key, CA []byte
}

// MaxPods bounds a number of replicas.
const MaxPods = 100

// RequestWithin lowers a request to its limit, above which the API refuses it.
func (r *Reader) RequestWithin(request, limit string) string {
	asked, most := r.Amount(request), r.Amount(limit)
	if asked == "" || most == "" {
		return asked
	}
	if parsed := resource.MustParse(asked); parsed.Cmp(resource.MustParse(most)) <= 0 {
		return asked
	}
	if r.IsSet(request) {
		r.Warn(request, "is above "+limit+", and is lowered to it", "")
	}
	return most
}

func (r *Reader) PublicRoute(host, fallback, cert, key, ca string) PublicRoute {
	route := PublicRoute{Host: cmp.Or(r.Hostname(host), fallback), Cert: r.File(cert), Key: r.File(key), CA: r.File(ca)}
	parseCertificates(r.Reader, ca, route.CA)
	switch _, err := tls.X509KeyPair(route.Cert, route.Key); {
	case r.Text(cert) == "" && r.Text(key) != "":
		r.Refuse(key, "is a key without a certificate", "set "+cert)
	case r.Text(cert) != "" && r.Text(key) == "":
		r.Refuse(cert, "is a certificate without a key", "set "+key)
	case len(parseCertificates(r.Reader, cert, route.Cert)) > 0 && route.Key != nil && err != nil:
		r.Refuse(key, "is not the unencrypted key of "+cert, "name the matching key")
	default:
		r.CheckRouteCertificate(cert, route.Host, route.Cert, route.CA)
	}
	return route
}

// Deployment reads the pods of a feature that has one replica, by the variables of its image and its placement.
func (r *Reader) Deployment(image, placement string) PodSet {
	return PodSet{Image: r.Image(image), Selector: r.Placement(placement), Replicas: 1}
}

// OneForEachMaster reads a number of replicas that is by default the masters'.
func (r *Reader) OneForEachMaster(variable string) int {
	if r.IsSet(variable) {
		return r.Integer(variable, 0, 1000)
	}
	return len(r.masters)
}
