package lab

// lightUnit keeps a unit from starting, whatever unit file a package or an install brings.
const lightUnit = `[Service]
ExecStartPre=/bin/sh -c 'echo "a light lab host runs no containers" >&2; exit 1'
`

// imitatedUnit lacks only its command. Neither it nor its children can make a namespace, a mount or a firewall rule.
const imitatedUnit = `[Service]
NoNewPrivileges=yes
CapabilityBoundingSet=CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_KILL CAP_NET_BIND_SERVICE
RestrictNamespaces=yes
Delegate=no
KillMode=mixed
ExecStart=
ExecStart=/usr/libexec/lab/imitation/`

// neverUnit has a condition that cannot hold.
const neverUnit = `[Unit]
ConditionPathExists=!/
`

// guards gives the drop-ins that keep docker, the kubelet and the service proxy off a light host.
func (l *Lab) guards() map[string]string {
	guards := map[string]string{}
	dropIn := func(unit, name, content string) { guards["/usr/lib/systemd/system/"+unit+".d/"+name] = content }
	switch {
	case l.state.Imitated:
		// Of several drop-ins that set ExecStart, the last by name wins.
		const name = "zz-lab-imitation.conf"
		dropIn("docker.service", name, imitatedUnit+"dockerd\n")
		dropIn("origin-node.service", name, imitatedUnit+"openshift-node\n")
		dropIn("atomic-openshift-node.service", name, imitatedUnit+"openshift-node\n")
		dropIn("lab-network.path", name, neverUnit)
		dropIn("lab-network.service", name, neverUnit)
	case l.state.Light:
		for _, unit := range []string{"docker", "origin-node", "atomic-openshift-node"} {
			dropIn(unit+".service", "00-lab-light.conf", lightUnit)
		}
	}
	return guards
}
