package expiry

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
)

// The keys are checked on the host, and stay there. openshift-ansible does not put every file on
// every master, so there a file is missed only if a configuration names it.
const damageScript = `# list the keys and certificates that cannot be read
managed=$1
[ ! -e "$2" ] || managed=adopted
shift 2
is_sound() {
  case $1 in
    *.public.key) grep -q -- '-----END' "$1" ;;
    *.key) openssl pkey -noout -passin pass: -in "$1" ;;
    *.crt) openssl x509 -noout -in "$1" && [ "$(grep -c -- '-----BEGIN' "$1")" = "$(grep -c -- '-----END CERTIFICATE-----' "$1")" ] ;;
    # The credential comes last: a path, a token with its signature, or a key.
    *) grep -qE '^ *(client-key: .*\.(key|pem)$|token: .*\..*\..{300})' "$1" ||
      sed -n 's/^ *client-key-data: *//p' "$1" | base64 -d | grep -q -- 'END .*KEY-----' ;;
  esac > /dev/null 2>&1
}
is_named() {
  case $1 in
    /etc/origin/master/*) grep -qsF -- "${1##*/}" /etc/origin/master/master-config.yaml ;;
    *) grep -qsF -- "=$1" /etc/etcd/etcd.conf ;;
  esac
}
for file; do
  if [ -e "$file" ]; then
    is_sound "$file" || echo "$file is damaged"
  elif [ -d "${file%/*}" ] && { [ "$managed" = true ] || is_named "$file"; }; then
    echo "$file is missing"
  fi
done`

// Damaged lists the keys, certificates and kubeconfigs that a host needs for its roles, and does not have whole.
func Damaged(ctx context.Context, name string, host *resource.Host, roles pki.Roles, found facts.Report) (places []Place, _ error) {
	roles.Master, roles.Etcd = roles.Master && (found.HasAPIPod || found.HasMasterConfig), roles.Etcd && found.HasEtcdData
	args := []string{fmt.Sprint(found.Managed), path.Join(host.StateDir, resource.AcceptedName)}
	for _, file := range pki.Files(roles) {
		args = append(args, file.Path)
	}
	if roles.Master {
		args = append(args, layout.LoopbackKubeconfig, pki.MasterDir+"/admin.kubeconfig", string(pki.Aggregator)+".kubeconfig",
			layout.NodeKubeconfig, layout.MasterBootstrapKubeconfig)
	}
	if found.HasNodeCredentials {
		args = append(args, layout.NodeCAPath, layout.BootstrapKubeconfig)
	}
	out, err := host.Run(ctx, damageScript, args...)
	if err != nil {
		return nil, fmt.Errorf("looking for damaged keys and certificates: %w", err)
	}
	for line := range strings.Lines(out) {
		file, how, _ := strings.Cut(strings.TrimSpace(line), " ")
		places = append(places, Place{Host: name, Path: file, Part: groupOf(file), Damage: how})
	}
	for _, purpose := range found.DamagedPairs {
		place := Place{
			Host: name, Path: layout.CertificatesDir + "/kubelet-" + purpose + "-current.pem", Part: Node, Damage: "is missing or damaged",
		}
		if purpose == api.ClientCertificate && !roles.Master {
			place.Damage += ", or " + layout.NodeKubeconfig + " is"
		}
		places = append(places, place)
	}
	return places, nil
}

// Besides leaves out of places those that are among the damaged ones.
func Besides(places, damaged []Place) []Place {
	return slices.DeleteFunc(places, func(p Place) bool {
		return slices.ContainsFunc(damaged, func(d Place) bool { return d.Path == p.Path })
	})
}
