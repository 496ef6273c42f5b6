package expiry

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// The output is logged, so keys and tokens must stay out of it, even from a file that is cut short.
const hostScript = `# list the certificates on a host
shopt -s nullglob
root=$1 master=$1/etc/origin/master node=$1/etc/origin/node
shift
for file in "$master"/*.{crt,pem,kubeconfig} "$master"/named_certificates/* "$node"/*.{crt,kubeconfig} \
  "$node"/certificates/*-current.pem "$root"/etc/etcd/{,ca/}*.crt "${@/#/$root}"; do
  [ -f "$file" ] || continue
  named=no
  config=$master/master-config.yaml
  [[ $file != "$node"/* ]] || config=$node/node-config.yaml
  if grep -qsF -- "${file##*/}" "$config"; then named=yes; fi
  printf '\0%s\0%s\0' "${file#"$root"}" $named
  awk 'index($0, "-----") == 1 { if (on) print "-----END CERTIFICATE-----"; on = index($0, "-----BEGIN CERTIFICATE-----") }
    on { print } END { if (on) print "-----END CERTIFICATE-----" }' "$file" || exit
  grep -aoE "(client-certificate|certificate-authority)-data\"?: *[\"']?[A-Za-z0-9+/=]+" -- "$file" || [ $? = 1 ] || exit
done`

// OnHost reads a host's certificates and kubeconfigs in one round trip, with the
// kubeconfigs in the given home directories. No key leaves the host.
func OnHost(ctx context.Context, name string, host *resource.Host, homes ...string) ([]Place, error) {
	return under(ctx, "", name, host, homes)
}

func under(ctx context.Context, root, name string, host *resource.Host, homes []string) ([]Place, error) {
	args := []string{root}
	for _, home := range homes {
		args = append(args, path.Join(home, ".kube/config"))
	}
	out, err := host.Run(ctx, hostScript, args...)
	if err != nil {
		return nil, fmt.Errorf("listing the certificates: %w", err)
	}
	var places []Place
	for fields := range slices.Chunk(strings.Split(out, "\x00")[1:], 3) {
		if len(fields) == 3 && fields[2] != "" {
			places = append(places, Place{
				Host: name, Path: fields[0], Part: groupOf(fields[0]), Unused: fields[1] == "no" && !alwaysRead(fields[0]), Text: []byte(fields[2]),
			})
		}
	}
	return places, nil
}

func groupOf(file string) Group {
	switch {
	case strings.HasPrefix(file, pki.EtcdDir+"/"), file == pki.EtcdClient.Cert(), file == pki.MasterEtcdCA:
		return Etcd
	case strings.HasPrefix(file, layout.NodeDir+"/"):
		return Node
	case strings.HasPrefix(file, cluster.NamedCertificatesDir+"/"):
		return Named
	default:
		return Master
	}
}

// alwaysRead is false of a master's or a kubelet's file that counts only if its configuration names it.
// openshift-ansible leaves several there that nothing reads, and so does an upgrade from 3.9.
func alwaysRead(file string) bool {
	if path.Dir(file) == layout.NodeDir {
		return slices.Contains([]string{layout.NodeCAPath, layout.NodeKubeconfig, layout.BootstrapKubeconfig}, file)
	}
	return !strings.HasPrefix(file, pki.MasterDir+"/") || path.Ext(file) == ".kubeconfig" ||
		slices.ContainsFunc(pki.Files(pki.Roles{Master: true}), func(known pki.File) bool { return known.Path == file })
}
