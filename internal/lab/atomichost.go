package lab

import (
	"context"
	"errors"

	"github.com/shiftctl/shiftctl/internal/lab/site"
)

// atomicScript gives a host the packages of Atomic Host's tree and takes away the means to add any.
// The imitation of docker downloads no layers, so the images' programs are taken from the RPMs and put out of PATH.
const atomicScript = `set -e
product='origin origin-clients origin-hyperkube origin-node'
yum -q -y --repofrompath=payload,http://` + site.RepoHost + `/` + payloadRepo + `/ --nogpgcheck install docker dnsmasq iptables-services nfs-utils skopeo $product
mkdir -p ` + site.ImagePrograms + `
mv /usr/bin/{oc,openshift,openshift-node-config} ` + site.ImagePrograms + `
rpm -e --justdb $product
rm -r /usr/bin/{yum,dnf,kubectl} /etc/sysconfig/origin-node /var/lib/origin
ln -s /usr/libexec/lab/imitation/imitation /usr/bin/atomic
cp -a /usr/local /var/usrlocal
rm -r /usr/local
ln -s ../var/usrlocal /usr/local
mount --rbind /usr /usr
mount -o remount,bind,ro /usr
touch /run/ostree-booted
systemctl daemon-reload
systemctl enable --now docker`

// MakeAtomic makes a bare, imitated host look like Atomic Host until it is rebooted.
func (l *Lab) MakeAtomic(ctx context.Context, host string) error {
	if !l.state.Imitated {
		return errors.New("only an imitated host can pass for an Atomic Host")
	}
	_, err := l.SSH(ctx, host, atomicScript)
	return err
}
