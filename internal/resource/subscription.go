package resource

import (
	"regexp"
	"time"
)

// The settings here work subscription-manager, through the proxy that yum has.

func (h Yum) subscriptionSetting(summary, test, set string, args ...string) Setting {
	return Setting{
		Summary: summary, Args: args, Stdin: h.YumInput(), Timeout: 15 * time.Minute, alone: true,
		Test: "# test whether to " + summary + "\n" + readProxy + test, Set: "# " + summary + "\n" + readProxy + set,
	}
}

// SubscriptionManager is missing from some images of RHEL.
func (h Yum) SubscriptionManager() Setting {
	return h.subscriptionSetting("install subscription-manager", `type -P subscription-manager`, `yum -y install subscription-manager`)
}

// It exits with 1 where there is no identity. Any other failure does not show that there is none.
const registered = `registered() {
  type -P subscription-manager > /dev/null || return
  subscription-manager identity > /dev/null 2>&1
  [ $? != 1 ]
}
`

const refuseRegistered = registered + `! registered || {
  echo "the host is registered with another server, and would lose its repositories;" \
    "run 'subscription-manager unregister', or unset rhsub_server" >&2
  exit 1
}
`

// What is downloaded runs as root, so it comes whole, and only from a server that the host trusts.
const (
	satelliteDownload = `work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT
download() {
  curl --fail --silent --show-error --output "$work/$2" "https://$1/pub/$2" && return
  [ $? != 60 ] ||
    echo "the host does not trust the Satellite's certificate; add its CA, katello-server-ca.crt, to shiftctl_trusted_ca_files" >&2
  exit 1
}
`
	satellitePackage = satelliteDownload + `download "$1" katello-ca-consumer-latest.noarch.rpm && rpm -Uvh "$work"/*`
	satelliteScript  = satelliteDownload + `download "$1" katello-rhsm-consumer && bash "$work"/*`
)

// Satellite points subscription-manager at a server, by the package that this publishes for it.
// An Atomic Host takes no package, and gets the script that is published beside it.
func (h Yum) Satellite(server string, atomic bool) Setting {
	install := satellitePackage
	if atomic {
		install = satelliteScript
	}
	return h.subscriptionSetting("take the Satellite's settings and CA", `[ -e /etc/rhsm/ca/katello-server-ca.pem ]`, refuseRegistered+install,
		server)
}

// An activation key can be given only as an argument, which every user of the host could read.
// So the program's own interpreter adds it from standard input.
const registerScript = `program=$(type -P subscription-manager) || exit
$(sed -n '1s/^#! *//p' "$program") -c '
import runpy, sys
sys.argv = sys.argv[1:] + [sys.stdin.read()]
runpy.run_path(sys.argv[0], run_name="__main__")' "$program" register "$@"`

// Registration leaves a host that is registered as it is, whichever account that was with.
func (h Yum) Registration(secretOption string, options ...string) Setting {
	setting := h.subscriptionSetting("register with the subscription service", registered+`registered`, registerScript, options...)
	setting.Stdin = append(setting.Stdin, secretOption...)
	return setting
}

const listPools = `pools() { subscription-manager list --pool-only "$@" | grep -xE '[0-9a-f]{32}'; }
# Such an account has every repository, and attaches nothing.
needless() { subscription-manager status | grep 'Simple Content Access'; }
`

var poolID = regexp.MustCompile(`^[0-9a-f]{32}$`)

// Pool is attached, by its ID or by a pattern for its name. Without either, any of OpenShift's will do.
func (h Yum) Pool(pool string) Setting {
	const summary = "attach the subscription's pool"
	if poolID.MatchString(pool) {
		return h.subscriptionSetting(summary, listPools+`pools --consumed | grep -x "$1" || needless`, `subscription-manager attach --pool="$1"`,
			pool)
	}
	held, wanted := pool, pool
	if pool == "" {
		held, wanted = "*OpenShift*", "Red Hat OpenShift Container Platform, Premium*"
	}
	return h.subscriptionSetting(summary, listPools+`pools --consumed --matches="$1" || needless`,
		listPools+`id=$(pools --available --matches="$2" | head -n 1)
[ -n "$id" ] || { echo "no available pool matches '$2'; 'subscription-manager list --available' shows their IDs" >&2; exit 1; }
subscription-manager attach --pool="$id"`, held, wanted)
}

// SubscribedRepositories are enabled. If one was not, the subscription's others are turned off.
// That is a second command, since subscription-manager turns them off even where it fails to enable one.
func (h Yum) SubscribedRepositories(ids ...string) Setting {
	return h.subscriptionSetting("enable OpenShift's repositories",
		`enabled=$(subscription-manager repos --list-enabled | awk '/^Repo ID:/ { print $3 }')
for id; do grep -qxF -- "$id" <<< "$enabled" || exit; done`,
		`subscription-manager repos "${@/#/--enable=}" && subscription-manager repos --disable='*' "${@/#/--enable=}" > /dev/null`, ids...)
}

// NoCloudRepositories turns off those of RHEL's images for AWS, which would compete with the subscription's.
func NoCloudRepositories() Setting {
	const enabled = `ids=$(yum-config-manager --noplugins 2> /dev/null | sed -nr ` +
		`'s/^\[(rhui-REGION-(client-config-server-7|rhel-server-rh-common|rhel-server-releases))\]$/\1/p'); `
	return Setting{
		Summary: "disable the cloud's own repositories", alone: true, Test: enabled + `[ -z "$ids" ]`,
		Set: enabled + `yum-config-manager --disable $ids > /dev/null`,
	}
}
