package resource

import (
	"context"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/pki"
)

// KubeletBootstrap restarts the bootstrap of a master's kubelet that has given it up. Such a kubelet stores the administrator's
// certificate as its own, and sends a CSR only until it next exits: after a restart it keeps that certificate for over a year.
type KubeletBootstrap struct {
	Host *Host
	Unit string
	// Current is the link to the kubelet's client certificate.
	Current string
	// Disruptive is for a kubelet that was there before this run.
	Disruptive bool
}

func (k KubeletBootstrap) ID() string { return "the kubelet's bootstrap" }

const (
	abandonedBootstrap = `# say whether the kubelet started with the administrator's certificate in its store
[ -e "$2" ] && [[ $(openssl x509 -in "$2" -noout -subject) == *"$3"* ]] || exit 0
started=$(TZ=UTC systemctl show -p ExecMainStartTimestamp -- "$1.service")
[ -z "${started#*=}" ] || (($(stat -L -c %Y -- "$2") >= $(date -d "${started#*=}" +%s))) || echo yes`
	// The kubelet stops first, so that an interruption cannot leave it running on a certificate that is no longer on disk.
	bootstrapAgain = `# make the kubelet request a client certificate
systemctl stop -- "$1.service"
rm -f -- "$(readlink -f -- "$2")" "$2"
systemctl --no-block start -- "$1.service"`
)

func (k KubeletBootstrap) Observe(ctx context.Context) (*engine.Change, error) {
	out, err := k.Host.Run(ctx, abandonedBootstrap, k.Unit, k.Current, pki.AdminUser)
	if err != nil || strings.TrimSpace(out) == "" {
		return nil, err
	}
	return &engine.Change{
		Summary: "restart " + k.Unit + ", which runs as " + pki.AdminUser + " and has not requested its own certificate",
		Adjusts: true, Disruptive: k.Disruptive,
		Apply: func(ctx context.Context) error {
			_, err := k.Host.Run(ctx, bootstrapAgain, k.Unit, k.Current)
			return err
		},
	}, nil
}
