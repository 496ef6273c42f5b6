package preflight

import (
	"context"
	"slices"
	"strings"
)

// resolverStaysPut refuses an interface that rewrites resolv.conf behind
// NetworkManager's back. The install writes that file itself, but only
// NetworkManager runs the script that puts it right again.
func resolverStaysPut(ctx context.Context, s Subject) error {
	device := s.Found.Interface
	states, err := s.read(ctx, `timeout 5 nmcli -t -f DEVICE,STATE device`)
	if err != nil {
		return err
	}
	files, err := s.readDirectory(ctx, "/etc/sysconfig/network-scripts", "ifcfg-*")
	if err != nil {
		return err
	}
	for _, file := range files {
		settings := assignments(file.text)
		// A backup that an editor left has the device's name inside it too.
		if !strings.HasSuffix(file.path, "/ifcfg-"+device) && (settings["DEVICE"] != device || strings.ContainsAny(file.path, ".~")) {
			continue
		}
		unmanaged := slices.Contains(strings.Fields(states), device+":unmanaged") || states == "" && isNo(settings["NM_CONTROLLED"])
		writesResolver := !isNo(settings["PEERDNS"]) && (strings.EqualFold(settings["BOOTPROTO"], "dhcp") || settings["DNS1"] != "")
		if unmanaged && writesResolver {
			return s.unlessServing(Refusal("Set NM_CONTROLLED=yes in "+file.path+" and restart NetworkManager, or set PEERDNS=no there.",
				"%s has the default route but is not managed by NetworkManager, "+
					"so the next DHCP lease or reboot would remove the cluster DNS from /etc/resolv.conf", device))
		}
	}
	return nil
}

func isNo(value string) bool {
	return slices.Contains([]string{"no", "n", "false", "f", "0"}, strings.ToLower(value))
}
