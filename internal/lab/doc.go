// Package lab boots disposable hosts that shiftctl can install on, all on one Linux machine.
//
// A lab is run by a keeper, a copy of the calling program that this package's init function takes
// over. The keeper holds the lab's lock, and cleans up when its caller is gone.
//
// # In tests
//
// labtest.Start waits for another test's lab to end, and the lab ends with the test. go test -short skips whatever boots. Light hosts
// refuse to start docker and the kubelet, so they take every phase before runtime. The methods of Lab cause faults, all inside the
// lab's namespaces.
//
// # Variables
//
//   - OPENSHIFT_BIN: a directory with the real payload; without it the payload is the stand-in
//   - OPENSHIFT_ANSIBLE: a checkout of openshift-ansible, for playbook and make test-upstream
//   - SHIFTCTL_LAB_DIR: where the cache and the hosts' disks go; by default shiftctl-lab in the user's cache directory
//   - SHIFTCTL_LAB_DEFAULTS=1: the inventory leaves on each part of a default install that the payload has; make demo sets it.
//     Otherwise all are off, and the hosts bring their own pod network
//   - SHIFTCTL_LAB_LIGHT=1: boots light hosts
//   - SHIFTCTL_LAB_CLUSTER=1: tests may boot hosts that are not light; make test-cluster sets it
//   - SHIFTCTL_PREVIOUS: the previous release's shiftctl, for the test that this one takes its clusters over
//   - SHIFTCTL_LAB_FAULTS=1: the tests of the faults run; make chaos sets it
//   - SHIFTCTL_LAB_HOLD: a file that a failed test creates; its lab stays up until you remove that
//   - SHIFTCTL_REQUIRE_LAB=1: a test fails, where it would be skipped, if the lab cannot boot
//
// # Accounts
//
//   - root on the hosts: the key that the inventory names
//   - cloud: the same key; sudo needs no password
//   - operator: lab-operator-Hn4tB8cR, which sudo asks for too
//   - puller at registry.lab.example:5000: lab-registry-Zq7xK2vW
//   - developer in the cluster: lab-developer-Pm3sD6yL
//
// # Hosts
//
//   - system: Debian 12 that calls itself CentOS 7, with real systemd, sshd and sudo; no SELinux
//   - packages: RPMs under CentOS's names, installed by dnf as yum, and unsigned. The stock repositories name the retired mirrors, and
//     the bastion answers as vault.centos.org. OpenShift's are in a second repository, which the inventory adds. A third,
//     http://repo.lab.example/openshift-newer/, has the same programs as origin-* 3.11.1
//   - names: each host's, under lab.example; api.lab.example and public.lab.example are lb
//   - real once installed: the payload's docker and CRI-O, or docker 20.10 (packed as 1.13.1); etcd 3.2.21 (its images are tagged
//     3.2.32), dnsmasq, haproxy, iptables, dig, skopeo
//   - units that do nothing: chronyd, tuned, rpcbind, iscsid, multipathd. The NetworkManager that hosts come with only runs its
//     dispatcher scripts. node2 has none, like the cloud image, and gets the real one
//   - empty packages: ceph-common, glusterfs-fuse, cifs-utils, samba-common, samba-client, bash-completion
//   - swap: a line in /proc/swaps and one in /etc/fstab; swapoff removes the first
//   - registry: Debian's docker-registry with TLS and a login, read-only, with the payload's images and placeholders for the rest
//   - pod network, without openshift-sdn: bridge CNI on a fixed /24 of 10.128.0.0/16 a host. lab-network.service adds the service
//     proxy and cluster DNS once the kubelet has credentials
//
// The recipes are in artifact/recipes, and each result is cached under a hash of its recipe and inputs. The kernel may have no Open
// vSwitch, so bridges use the userspace datapath, and package underlay relays their VXLAN packets through the host's firewall. Under
// openshift-ansible the hosts pass for Fedora, since they have only Python 3.
//
// # Confinement
//
// It keeps well-meaning programs from harming the machine, and is no defence against hostile code, since hosts keep CAP_SYS_ADMIN.
// Each host's first process reads it back from the kernel before it starts systemd.
//   - memory, processes and processors: cgroups beneath the caller's own: 3 GiB and 4096 processes a host, and three quarters of the
//     free memory and of the processors for the whole lab
//   - capabilities: no CAP_SYS_BOOT, CAP_SYS_TIME, CAP_SYS_MODULE, CAP_SYS_RAWIO or CAP_SYS_RESOURCE, nor nine others
//   - system calls: those that set swap or the clock succeed and do nothing, as does an old Go program's request for more open files;
//     vsock is refused
//   - devices: a private /dev; the devices cgroup denies every block device and the machine's hardware, and allows /dev/net/tun
//   - /proc and /sys: /proc/sys is a copy apart from net; other machine-wide files are covered or read-only; /sys is read-only but for
//     the host's cgroups
//   - privileged containers: the host's capabilities at most, with /proc/sys and /sys read-only
//   - network: 192.0.2.0/24 on a bridge in a namespace with no way out; 169.254.0.0/16 is unreachable
//
// Nothing is mounted or named on the machine. A keeper process removes the cgroups and disks when the lab ends, and logs to
// keeper.log. If it is killed, the hosts die with it, and the next up or down removes the rest.
//
// # Limits
//
//   - Tools are Debian 12's, so the lab does not catch the use of something that bash 4.2, systemd 219 or yum 3.4 lacks.
//   - There is no firewalld, and no public registry: the example image streams import nothing.
//   - Now and then a kubelet takes Debian's systemd for one that delegates slices, as CentOS 7's does, and can start no pod.
//     lab-slices.service then restarts it.
//   - The router takes 400 connections, and the service proxy cannot set route_localnet.
//   - Hosts cannot be added to a lab that is up.
//   - Reboot loses no write that was not yet synced. The boot ID and the uptime are the machine's, and stay the same.
//   - /var/lib/docker and /var/lib/containers are file systems apart, and cannot be filled.
//   - Hosts report the machine's memory and disk, not their own caps.
package lab
