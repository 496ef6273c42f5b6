package phases_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/step"
)

// wantedOf lists, in the order of the plan, what an install wants on each host if those named are Atomic Hosts.
func wantedOf(t *testing.T, atomic map[string]bool, lines ...string) map[string]string {
	t.Helper()
	c := newBareCluster(t, lines...)
	for name, h := range c.hosts {
		if h.facts["distribution"] = "rhel"; atomic[name] {
			h.facts["atomic"] = "yes"
			h.answers["the Atomic Host's tree"] = "atomic=1.22.1\ndocker=1.13.1\niptables=yes\nchronyd=yes\nrpcbind=yes\ndnsmasq=yes\ntuned=yes\n" +
				"systemd-journald=yes\n"
		}
	}
	c.succeed(install, onlyInit)
	wanted := map[string]string{}
	for _, phase := range c.laidOut {
		for _, laidOut := range phase.Steps {
			resources, _ := step.Resources(t.Context(), laidOut)
			for _, one := range resources {
				if placed, onHost := one.(resource.Placed); onHost {
					wanted[laidOut.Host] += placed.ID() + "\n"
					switch item := placed.Item.(type) {
					case resource.Packages, resource.SystemContainer:
						wanted[laidOut.Host] += fmt.Sprintln(item)
					}
				}
			}
		}
	}
	return wanted
}

func TestAnAtomicHostGetsItsLoginsBeforeItsContainerAndNothingInUsr(t *testing.T) {
	t.Parallel()
	for _, host := range []string{"m1.example.com", "n1.example.com"} {
		wanted := wantedOf(t, map[string]bool{host: true}, "oreg_auth_user=user", "oreg_auth_password=password")[host]
		wantInOrder(t, wanted, "packages\n[]\n", "/var/lib/origin/.docker/config.json", "origin-node:v3.11", "system container origin-node",
			`"source":"/var/lib/origin/.docker","destination":"/root/.docker"`, "origin-node.service")
		for _, unwanted := range []string{
			"\n/usr/lib", "\n/usr/share", "\n/usr/bin", "yum.repos.d", "excluder", "iscsid", "/etc/systemd/system/origin-node.service",
		} {
			if strings.Contains(wanted, unwanted) {
				t.Errorf("%s gets %q", host, unwanted)
			}
		}
	}
}

func TestContainerizedChangesNothingOnAnOrdinaryHost(t *testing.T) {
	t.Parallel()
	if with, without := fmt.Sprint(wantedOf(t, nil, "containerized=true")), fmt.Sprint(wantedOf(t, nil)); with != without ||
		strings.Contains(with, "system container") {
		t.Errorf("with it:\n%s\nwithout:\n%s", with, without)
	}
}

func TestAHostIsSubscribedBeforeItsPackages(t *testing.T) {
	t.Parallel()
	wanted := wantedOf(t, nil, "openshift_deployment_type=openshift-enterprise", "oreg_url=m.example.com/ose-${component}:${version}",
		"rhsub_user=account", "rhsub_pass=its-password", "rhsub_server=satellite.example.com")
	wantInOrder(t, wanted["n1.example.com"], "Satellite", "register with", "attach the subscription's pool", "enable OpenShift's repositories",
		"packages\n")
}

func TestTheSystemRegistryCountsOnlyForAnImageThatNamesNone(t *testing.T) {
	t.Parallel()
	const host, unqualified = "n1.example.com", "oreg_url=openshift/origin-${component}:${version}"
	for image, lines := range map[string][]string{
		"system.example.com/openshift/origin-node:v3.11": {unqualified, "system_images_registry=system.example.com"},
		"openshift/origin-node:v3.11":                    {unqualified, "system_images_registry=docker"},
		"m.example.com/origin-node:v3.11": {
			"oreg_url=m.example.com/origin-${component}:${version}", "system_images_registry=system.example.com",
		},
	} {
		wanted := wantedOf(t, map[string]bool{host: true}, lines...)
		wantInOrder(t, wanted[host], "pull "+image, "system container origin-node", "/origin-node "+image)
		if strings.Contains(wanted["m1.example.com"], "system.example.com") {
			t.Errorf("with %q an ordinary host pulls from it", lines)
		}
	}
}
