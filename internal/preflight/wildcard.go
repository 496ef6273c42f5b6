package preflight

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// noWildcardInSearch matters to pods, which try the host's search domains before any outside name.
func noWildcardInSearch(ctx context.Context, s Subject) error {
	resolvConf, err := s.Exec.ReadFile(ctx, "/etc/resolv.conf")
	if err != nil {
		return err
	}
	var problems []error
	for _, domain := range searchDomains(string(resolvConf)) {
		// The last dot keeps the search list out of it.
		found, err := s.askDNS(ctx, "shiftctl-"+strings.ToLower(rand.Text())+".test."+domain+".")
		if err != nil {
			return err
		}
		if found.silent {
			break
		}
		if len(found.addresses) > 0 {
			problems = append(problems, s.unlessServing(Refusal(
				"Move the wildcard record to a subdomain, or take "+domain+" out of the search list in /etc/resolv.conf.",
				"the search domain %s has a wildcard DNS record, so pods would resolve every external name to %s", domain, found)))
		}
	}
	return errors.Join(problems...)
}

// searchDomains leaves out the cluster's own.
func searchDomains(resolvConf string) []string {
	var domains []string
	for _, row := range rows(resolvConf) {
		if row[0] != "search" && row[0] != "domain" {
			continue
		}
		domains = nil // The last line wins.
		for _, word := range row[1:] {
			if word[0] == '#' || word[0] == ';' {
				break
			}
			if domain := strings.Trim(word, "."); domain != "" && !strings.HasSuffix("."+domain, "."+cluster.DNSDomain) {
				domains = append(domains, domain)
			}
		}
	}
	return domains
}
