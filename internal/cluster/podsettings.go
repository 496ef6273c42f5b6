package cluster

import (
	"cmp"
	"crypto/tls"
	"regexp"
	"slices"
	"strings"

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

// DataClaim is the claim of one pod that holds data.
type DataClaim struct {
	Name, Size  string
	AccessModes []string
	Selector    []Label
	// Class is nil for the default one.
	Class *string
	// ClassSetting names the variable that gives it, where it must exist already.
	ClassSetting string
}

// PublicRoute is a host name on the router, with the operator's certificate for it if there is one.
type PublicRoute struct {
	Host          string
	Cert, Key, CA []byte
}

const mostPods = 100

var goDuration = regexp.MustCompile(`^\d+[smh]$`)

// tuning declares a variable of an add-on.
func tuning(name string, k kind, fallback, help string) variable {
	return variable{name, k, clusterWide, fallback, public, help}
}

// amount is spelled as the API will give it back, or 2.5G would look edited by hand.
func (r *reader) amount(name string) string {
	return read(r, name, func(value any) (string, bool) {
		text, ok := asText(value)
		if ok && text == "" {
			return "", true
		}
		parsed, err := resource.ParseQuantity(text)
		return parsed.String(), err == nil && parsed.Sign() > 0
	}, "an amount such as 500m or 2Gi")
}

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

// imageNamedBy gives the image that a variable may replace.
func (r *reader) imageNamedBy(c *Cluster, variable string) string {
	return partImages[slices.IndexFunc(partImages, func(i partImage) bool { return i.variable == variable })].name(r, c)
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

// MakesVolume is true if the install makes a persistent volume for it.
func (s Storage) MakesVolume() bool {
	return s.CreateVolume && slices.Contains([]StorageKind{NFSStorage, HostPathStorage, GlusterFSStorage, OpenStackStorage}, s.Kind)
}

// claimsFor gives each name a claim. The first gets the volume that the install makes, if there is one.
func (s Storage) claimsFor(r *reader, prefix, claimPrefix string, names []string, dynamic bool) []DataClaim {
	s.checkFit(r, prefix, claimPrefix+"pvc_size")
	size, classVariable := r.amount(claimPrefix+"pvc_size"), r.firstSet(claimPrefix+"pvc_storage_class_name", prefix+"storageclass")
	class := r.text(classVariable)
	claims := make([]DataClaim, len(names))
	for i, name := range names {
		claim := DataClaim{Name: name, Size: cmp.Or(size, s.Size), AccessModes: s.AccessModes}
		if class != "" {
			claim.Class, claim.ClassSetting = &class, r.setting(classVariable)
		}
		// A provisioner refuses a claim that has a selector.
		if !dynamic && s.Kind != DynamicStorage {
			claim.Selector = s.Labels
		}
		if i == 0 && s.MakesVolume() {
			claim.Class, claim.ClassSetting = cmp.Or(s.Class, new(string)), ""
		}
		if i == 0 && s.UsesClaim() && s.CreateVolume && s.CreateClaim {
			claim.Name = s.ClaimName()
		}
		claims[i] = claim
	}
	return claims
}

// checkFit refuses a claim that would wait for ever beside the volume that is made for it.
func (s Storage) checkFit(r *reader, prefix, claimSize string) {
	asked, has := r.amount(claimSize), r.amount(prefix+"volume_size")
	if !s.MakesVolume() || asked == "" || has == "" {
		return
	}
	if parsed := resource.MustParse(asked); parsed.Cmp(resource.MustParse(has)) > 0 {
		r.refuse(claimSize, "is more than the volume's "+has, "lower it, or raise "+prefix+"volume_size")
	}
}

func (r *reader) objectName(name string) string {
	return cmp.Or(r.matching(name, objectName, "a name of lower-case letters, digits and dashes"), declaration(name).fallback)
}

// titled spells a boolean as the images' scripts get it from openshift-ansible.
func titled(truth bool) string {
	text, _ := asText(truth)
	return text
}

func (r *reader) pairs(name string) []Label {
	var labels []Label
	for key, value := range read(r, name, asTextMapping, "a mapping of texts") {
		labels = append(labels, Label{key, value})
	}
	slices.SortFunc(labels, func(a, b Label) int { return strings.Compare(a.Key, b.Key) })
	return labels
}
