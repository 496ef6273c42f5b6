package lab

// lightUnit keeps a unit from starting, whatever unit file a package or an install brings.
const lightUnit = `[Service]
ExecStartPre=/bin/sh -c 'echo "a light lab host runs no containers" >&2; exit 1'
`

// guards gives the drop-ins that keep docker and the kubelet off a light host.
func (l *Lab) guards() map[string]string {
	if !l.state.Light {
		return nil
	}
	guards := map[string]string{}
	for _, unit := range []string{"docker", "origin-node", "atomic-openshift-node"} {
		guards["/usr/lib/systemd/system/"+unit+".service.d/00-lab-light.conf"] = lightUnit
	}
	return guards
}
