#!/bin/bash
# Lies over the host layer: adds the imitations, and covers the programs that run containers.
lab=/mnt/out/usr/libexec/lab

install -D /mnt/imitation $lab/imitation/imitation
for name in dockerd openshift-node kubelet; do ln -s imitation $lab/imitation/$name; done
# Only the processes of an etcd image have these on their PATH.
install -D --target-directory $lab/imitation/etcd /mnt/etcd/{etcd,etcdctl}

for path in $lab/parked/{dockerd,runc} $lab/network /mnt/out/usr/bin/containerd; do
  install -D /mnt/recipe/refuse "$path"
done
# The docker package links to this.
ln -s ../imitation/imitation $lab/parked/docker
