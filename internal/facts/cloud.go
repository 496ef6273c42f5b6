package facts

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/shiftctl/shiftctl/internal/resource"
)

// Instance is what a cloud says of a machine. Any of it may be missing.
type Instance struct {
	// NodeName is what the kubelet calls itself, where that is not the host's name.
	NodeName string
	// Names and addresses are those that it may ask a certificate for.
	Names []string
}

const instanceScript = `# ask the cloud about this machine
ask() { echo "$1=$(curl --silent --fail --noproxy '*' --max-time 5 "${@:3}" "http://169.254.169.254/$2" | tr '\n' ' ')"; }
case $1 in
aws | openstack)
  for item in local-hostname public-hostname public-ipv4 placement/availability-zone; do ask "$item" "latest/meta-data/$item" & done
  [ "$1" = aws ] || ask openstack openstack/2012-08-10/meta_data.json
  wait ;;
gce) ask public-ipv4 computeMetadata/v1/instance/network-interfaces/0/access-configs/0/external-ip --header 'Metadata-Flavor: Google' ;;
azure) ask public-ipv4 'metadata/instance/network/interface/0/ipv4/ipAddress/0/publicIpAddress?api-version=2017-08-01&format=text' \
  --header 'Metadata: true' ;;
esac`

// AskCloud follows the providers of Kubernetes 1.11.
func AskCloud(ctx context.Context, host *resource.Host, kind string) (Instance, error) {
	out, err := host.Run(ctx, instanceScript, kind)
	said := valuesOf(out)
	instance := Instance{Names: strings.Fields(said["local-hostname"] + " " + said["public-hostname"] + " " + said["public-ipv4"])}
	var openStack struct{ Name string }
	if json.Unmarshal([]byte(said["openstack"]), &openStack) == nil {
		instance.NodeName = openStack.Name
	}
	// It is the private DNS name, whatever domain the network's DHCP gives.
	short, _, _ := strings.Cut(said["local-hostname"], ".")
	if region := strings.TrimRight(said["placement/availability-zone"], "abcdefghij"); kind == "aws" && short != "" && region != "" {
		if instance.NodeName = short + "." + region + ".compute.internal"; region == "us-east-1" {
			instance.NodeName = short + ".ec2.internal"
		}
	}
	return instance, err
}
