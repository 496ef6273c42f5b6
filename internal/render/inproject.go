package render

// inProject makes the objects of one namespace.
type inProject string

const servingCertRequest = "service.alpha.openshift.io/serving-cert-secret-name"

func (p inProject) object(apiVersion, kind, name string, labels, fields Tree) Object {
	made := object(apiVersion, kind, string(p), name, fields)
	if len(labels) == 0 {
		return made
	}
	return Labelled(made, labels)
}

func (p inProject) account(name string) Object { return Account(string(p), name) }

func (p inProject) subject(account string) Tree { return accountSubject(string(p), account) }

// clusterWide gives an account a cluster role in every project.
func (p inProject) clusterWide(name, role, account string) Object {
	return binding("", name, role, p.subject(account))
}

// bind gives one of the project's own roles.
func (p inProject) bind(name, role string, subject Tree) Object {
	return WithValue(binding(string(p), name, role, subject), []string{"roleRef", "kind"}, "Role")
}
