#!/bin/bash
# Lies over the host layer: what openshift-ansible asks of a host, and shiftctl does not.
. /mnt/recipe/rpm.sh

# The Debian root holds what these would, or nothing in the lab uses it.
for name in ansible atomic firewalld "kernel-modules-$KERNEL" ntp PyYAML lib{selinux,semanage}-python python-{dbus,ipaddress} python3-{dateutil,dbus,docker,PyYAML}; do
  pack $name 1
done
repo=/mnt/out/usr/share/lab/ansible-repo
mkdir -p $repo
mv /mnt/out/x86_64 $repo
createrepo_c --quiet $repo

cp -r /mnt/recipe/root/. /mnt/out
mkdir -p /mnt/out/{etc/{modules-load.d,pki/tls,sysconfig/network-scripts},usr/sbin}
touch /mnt/out/etc/sysconfig/network-scripts/network-functions
cp /etc/ssl/openssl.cnf /mnt/out/etc/pki/tls/
# These would work on the machine's kernel or clock.
for program in chcon mpathconf restorecon semanage setsebool swapon timedatectl; do
  printf '#!/bin/sh\n' | install /dev/stdin /mnt/out/usr/sbin/$program
done
printf '[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/bin/true\n' |
  install -D -m 644 /dev/stdin /mnt/out/etc/systemd/system/systemd-modules-load.service
