package doctor

import (
	"fmt"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/pki"
)

// soonDays leave time to plan a renewal. A kubelet renews its own before then.
const soonDays = 30

// authorities are by the files that hold them, under the names that `certs rotate-ca` takes.
var authorities = map[string]string{
	pki.ClusterCA.Cert(): "cluster", pki.FrontProxyCA.Cert(): "front-proxy", pki.ServiceSigner.Cert(): "service",
	pki.EtcdCA.Cert(): "etcd", pki.MemberEtcdCA: "etcd",
}

// signers has no entry for the parts whose certificates are often bought.
var signers = map[expiry.Group]string{
	expiry.Etcd: "etcd", expiry.Master: "cluster", expiry.Node: "cluster", expiry.Registry: "cluster", expiry.Service: "service",
}

func caPart(name string) component { return component{name: name + " CA"} }

// lifetime is how long a place is of use. Of its CAs one is enough, since a bundle keeps those that were replaced.
type lifetime struct {
	expiry.Place
	end time.Time
}

func lifetimes(all []expiry.Certificate) (places []lifetime) {
	lastCA := map[string]time.Time{}
	for _, c := range all {
		if c.IsCA && c.NotAfter.After(lastCA[c.Path]) {
			lastCA[c.Path] = c.NotAfter
		}
	}
	for _, c := range all {
		end := c.NotAfter
		if c.IsCA {
			end = lastCA[c.Path]
		}
		switch i := slices.IndexFunc(places, func(l lifetime) bool { return l.Path == c.Path }); {
		case c.Unused:
		case i < 0:
			places = append(places, lifetime{c.Place, end})
		case end.Before(places[i].end):
			places[i].end = end
		}
	}
	return places
}

func (l lifetime) String() string {
	if l.end.IsZero() {
		return l.Path + " cannot be read"
	}
	return l.Path + ": " + l.end.UTC().Format("2006-01-02 15:04 MST")
}

// checkCertificates begins with the CAs, since all that they have signed ends with them.
func checkCertificates(j *evaluation) {
	warned := map[string]bool{}
	j.onEach(func(j *evaluation, h *Host) {
		for _, l := range lifetimes(h.Certificates) {
			if name := authorities[l.Path]; name != "" && l.end.Before(j.Now.AddDate(0, 0, soonDays)) {
				warned[name] = true
				checkAuthority(j, h, name, l)
			}
		}
	})
	j.onEach(func(j *evaluation, h *Host) { checkLeaves(j, h.Name, h.Certificates, warned) })
	if j.Objects != nil {
		checkLeaves(j, "", j.Objects.Certificates, warned)
	}
}

func checkAuthority(j *evaluation, h *Host, name string, l lifetime) {
	f := Finding{
		Check: "ca-expired", Layer: Certificates, Cause: "the " + name + " CA has expired", Details: []string{l.String()},
		Fix: "Run `shiftctl certs rotate-ca --ca " + name + "`.",
	}
	switch {
	case l.end.IsZero():
		f.Check = "ca-damaged"
		f.Cause = "the " + name + " CA cannot be read"
		f.Fix = "Restore the file from another host or a backup. If that is not possible, run `shiftctl certs rotate-ca --ca " + name + "`."
	case l.end.After(j.Now):
		f.Check, f.Cause, f.Fix = "ca-expiring", fmt.Sprintf("the %s CA expires within %d days", name, soonDays), j.mindingTheClock(f.Fix)
		j.warn(h.Name, f)
		return
	default:
		f.Fix = j.mindingTheClock(f.Fix)
	}
	own := component{name + " CA", h.Name}
	j.fault(own, f)
	j.broken[caPart(name)] = j.broken[own]
	for of, signer := range signers {
		if signer == name {
			j.broken[component{string(of) + " certificates", h.Name}] = j.broken[own]
		}
	}
}

// mindingTheClock keeps masters whose clocks are wrong from having valid certificates replaced.
func (j *evaluation) mindingTheClock(fix string) string {
	const day = 24 * time.Hour
	if ahead := referenceClock(j.Hosts).Least; ahead > day {
		return fmt.Sprintf("The masters' clocks are %d days ahead of this machine's clock. If they are wrong, "+
			"correct them and run doctor again. Otherwise: %s",
			ahead.Round(day)/day, fix)
	}
	return fix
}

// checkLeaves makes one finding of all that one command repairs.
func checkLeaves(j *evaluation, host string, all []expiry.Certificate, endingCAs map[string]bool) {
	places := lifetimes(all)
	for _, of := range expiry.Groups {
		var ended, ending []string
		for _, l := range places {
			switch {
			case l.Part != of, authorities[l.Path] != "":
			case l.end.Before(j.Now):
				ended = append(ended, l.String())
			case l.end.Before(j.Now.AddDate(0, 0, soonDays)):
				ending = append(ending, l.String())
			}
		}
		subject, fix := string(of)+" certificates", "Run `shiftctl certs renew --only "+string(of)+"`."
		if of == expiry.Named {
			fix = "Put the new files at the paths in openshift_master_named_certificates, and run `shiftctl certs renew --only named`."
		}
		if fix = j.mindingTheClock(fix); len(ended) > 0 {
			f := Finding{
				Check: "certificate-expired", Layer: Certificates, Cause: subject + " have expired or are damaged", Details: ended, Fix: fix,
			}
			j.fault(component{subject, host}, f, caPart(signers[of]))
		} else if len(ending) > 0 && !endingCAs[signers[of]] {
			j.warn(host, Finding{
				Check: "certificate-expiring", Layer: Certificates, Cause: fmt.Sprintf("%s expire within %d days", subject, soonDays), Details: ending,
				Fix: fix,
			})
		}
	}
}
