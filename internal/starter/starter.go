// Package starter writes a first inventory from the names of the hosts.
package starter

import (
	"cmp"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"golang.org/x/crypto/bcrypt"

	"github.com/shiftctl/shiftctl/internal/lists"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// Administrator is the user who can log in at first.
const Administrator = "admin"

// Answers are all that a first inventory needs. Messages call each by its flag.
type Answers struct {
	Masters, Infra, Nodes []string
	// Balancer is a host on which to set one up, and API the name of the masters' balancer, if that is another.
	Balancer, API string
	// Domain is that of routes, and User the login on the hosts.
	Domain, User string
}

// Inventory is the file's text, with what it takes to log in to its cluster.
type Inventory struct {
	Text             string
	Server, Password string
}

//go:embed hosts.tmpl
var layout string

var hostsFile = template.Must(template.New("hosts").Parse(layout))

// node is a line of [nodes].
type node struct{ Name, Group string }

// New makes the administrator's password too.
func New(a Answers) (Inventory, error) {
	if err := a.validate(); err != nil {
		return Inventory{}, err
	}
	password := rand.Text()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	if err != nil {
		return Inventory{}, err
	}
	a.API = cmp.Or(a.API, a.Balancer)
	var text strings.Builder
	err = hostsFile.Execute(&text, struct {
		Answers
		Etcd                []string
		AllNodes            []node
		Administrator, Hash string
	}{a, a.etcd(), a.nodes(), Administrator, string(hash)})
	return Inventory{text.String(), "https://" + cmp.Or(a.API, a.Masters[0]) + ":8443", password}, err
}

// etcd is an odd number of the masters, since one more member would survive no more failures.
func (a Answers) etcd() []string { return a.Masters[:len(a.Masters)-1+len(a.Masters)%2] }

// nodes gives the masters the roles that no other host has.
func (a Answers) nodes() (all []node) {
	ofMasters := "master"
	if len(a.Nodes) == 0 {
		ofMasters = "all-in-one"
	} else if len(a.Infra) == 0 {
		ofMasters = "master-infra"
	}
	add := func(names []string, group string) {
		for _, name := range names {
			all = append(all, node{name, "node-config-" + group})
		}
	}
	add(a.Masters, ofMasters)
	add(a.Infra, "infra")
	add(a.Nodes, "compute")
	return all
}

var loginName = regexp.MustCompile(`^[A-Za-z_][-\w.@]*$`)

func (a Answers) validate() error {
	var problems []error
	refuse := func(format string, arguments ...any) { problems = append(problems, fmt.Errorf(format, arguments...)) }
	hosts := slices.Concat(a.Masters, a.Infra, a.Nodes, strings.Fields(a.Balancer))
	for _, name := range lists.Unique(slices.Concat(hosts, strings.Fields(a.API))) {
		if !vars.DomainName.MatchString(name) {
			refuse("%q is not a hostname; use names such as master1.example.com, separated by commas", name)
		} else if at := slices.Index(hosts, name); at >= 0 && slices.Contains(hosts[at+1:], name) {
			refuse("%s is listed twice; give each host one role (the masters take any role that has no hosts)", name)
		}
	}
	switch {
	case len(a.Masters) == 0:
		refuse("no master was given; list one or three with --masters")
	case len(a.Masters) == 2:
		refuse("two masters tolerate no more failures than one; list one or three with --masters")
	case len(a.Masters) > 1 && a.Balancer == "" && a.API == "":
		refuse("multiple masters need a load balancer; use --lb to install one on a host, or --api to name an existing one")
	}
	if strings.Contains(a.Balancer+a.API, " ") {
		refuse("--lb and --api each take one name")
	}
	if !vars.DomainName.MatchString(a.Domain) || !strings.Contains(a.Domain, ".") || net.ParseIP(a.Domain) != nil {
		refuse("routes need a domain; give one such as apps.example.com with --domain")
	}
	if !loginName.MatchString(a.User) {
		refuse("%q is not a valid user name; correct --user", a.User)
	}
	return errors.Join(problems...)
}
