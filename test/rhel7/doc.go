// Package rhel7 looks through the scripts that run on hosts for what RHEL 7 lacks. The lab is newer, and would accept it.
//
// # What RHEL 7 lacks
//
// The scripts' options were looked up in the source of these versions. Red Hat's own patches were seen only for systemd and docker.
// Only bash 4.2 has been run. iptables-restore, xfs_info, hostname -f and the everyday options of coreutils were not looked up.
//   - bash 4.2, its manual and the later NEWS: no mapfile -d, wait -n, namerefs or ${x@Q}.
//   - coreutils 8.22: sync takes no file, so dd conv=fsync flushes; df --output does not go with -P, -i or -T.
//   - util-linux 2.23.2: wipefs --parsable has the type last; findmnt -T matches by device, and misses a bind mount of the same one;
//     findmnt -r writes a blank as \x20; flock creates an absent file.
//   - systemd 219-78, Red Hat's: no --value, --wait or --grep.
//   - docker 1.13.1, Red Hat's.
//   - cri-tools 1.11.1: ps picks by label, and not by name or namespace; nothing takes --force.
//   - yum 3.4.3, yum-utils, rpm 4.11.3: yum warns of dnf's logdir, which is filtered out; --downloadonly needs no plugin, and exits
//     with 0; remove needs no repository.
//   - subscription-manager 1.24.54: identity exits with 1 on a host that is not registered.
//   - atomic 1.22.1: an update to the same build under another name does nothing unless a value changes.
//   - libselinux and policycoreutils 2.5.
//   - firewalld 0.6.3: a port that is open already is only a warning.
//   - iproute 4.11, NetworkManager 1.18.8.
//   - lvm2 2.02.187, kmod 20.
//   - curl 7.29, OpenSSH 7.4, sudo 1.8.23.
//   - iptables 1.4.21: -w takes no number; iptables-save has none.
//   - findutils 4.5.11, tar 1.26, gawk 4.0.2.
//   - glibc 2.17, bind 9.11.4: a host without dig is asked through bash.
//   - nfs-utils 1.3.0, haproxy 1.5, skopeo 0.1.40, an earlier procps, e2fsprogs 1.42.9.
//   - the manual of OpenSSL 1.0.
//   - the NEWS since sed 4.2.2, grep 2.20 and diffutils 3.3.
package rhel7
