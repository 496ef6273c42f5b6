#!/bin/bash
# The layers that the images are made of, as archives in /mnt/out/layers.
mkdir /mnt/out/layers
root=/tmp/layer

# archive NAME: fixed times keep a layer's digest the same as long as its files are.
archive() {
  tar --create --xattrs --xattrs-include=security.capability --sort=name --mtime=@1539129600 --file "/mnt/out/layers/$1.tar" --directory $root .
  rm -rf $root
}

add_files() {
  for path; do install -D "$path" "$root$path"; done
}

add_libraries_of() {
  # shellcheck disable=SC2046
  add_files $(ldd "$@" | grep -oE '\s/(usr/)?lib[^ :]* ' | sed -E 's,^\s(/usr)?,/usr,' | sort -u)
}

add_programs() {
  for name; do
    install -D "$(type -P "$name")" "$root/usr/bin/$name"
    add_libraries_of "$root/usr/bin/$name"
  done
}

mkdir -p $root/{usr/{bin,lib,lib64},etc,root,run,tmp,var/lib}
chmod 1777 $root/tmp
for dir in bin lib lib64; do ln -s usr/$dir $root/$dir; done
ln -s usr/bin $root/sbin
ln -s bin $root/usr/sbin
ln -s ../run $root/var/run
ln -s bash $root/usr/bin/sh

add_programs awk bash base64 basename cat chmod cmp cp curl cut date df dirname echo env false find getent grep head hostname id \
  ln ls md5sum mkdir mktemp mv nproc od pgrep pidof pkill printf ps readlink rm sed seq sleep socat sort stat sync tail tar tee \
  test timeout touch tr true uname wc
# Go programs ask for libraries that glibc has since folded into libc, and keeps as empty shells.
add_files /usr/lib/x86_64-linux-gnu/lib{pthread.so.0,dl.so.2,rt.so.1,resolv.so.2}
install /mnt/recipe/{pod,serve,systemctl,update-ca-trust} $root/usr/bin/
# The monitoring operator's pods name this command.
ln -s pod $root/usr/bin/prometheus-config-reloader
install -D -m 644 /etc/ssl/certs/ca-certificates.crt $root/etc/pki/tls/certs/ca-bundle.crt
echo 'hosts: files dns' > $root/etc/nsswitch.conf
echo 'root:x:0:0::/root:/bin/bash' > $root/etc/passwd
echo 'root:x:0:' > $root/etc/group
archive base

for name in openshift hyperkube openshift-node-config; do
  install -D /mnt/$name $root/usr/bin/$name
  archive $name
done

install -D /mnt/oc $root/usr/bin/oc
for name in kubectl openshift-{deploy,router,sti-build,docker-build,git-clone,manage-dockerfile,extract-image-content}; do
  ln -s oc $root/usr/bin/$name
done
archive oc

install -D --target-directory $root/usr/bin /mnt/etcd/{etcd,etcdctl}
archive etcd

add_programs git
cp -a --parents /usr/lib/git-core /usr/share/git-core $root
archive builder

cp -r /mnt/recipe/pages $root
install -d -o 1001 -m 775 $root/srv
archive pages

# What the add-ons' pods name as their commands, hooks and probes.
link() { for path in "${@:2}"; do mkdir -p "$root${path%/*}" && ln -s "$1" "$root$path"; done; }
cassandra=/opt/apache-cassandra/bin/cassandra hawkular=/opt/hawkular/scripts/hawkular-metrics
link /usr/bin/pod $cassandra-docker.sh $hawkular-wrapper.sh /usr/bin/{heapster-wrapper.sh,metrics-server,node-problem-detector,origin-web-console}
link /usr/bin/true $cassandra-{docker-ready,poststart,prestop}.sh $hawkular-{readiness,liveness}.py /opt/heapster-readiness.sh \
  /usr/share/{elasticsearch,kibana}/probe/readiness.sh /usr/local/bin/status-probe.sh
for name in olm catalog; do printf '#!/bin/sh\nexec serve 8080 /dev/null\n' | install /dev/stdin $root/usr/bin/$name; done
archive placeholder

printf '#!/bin/sh\necho "error: this image is made to crash" >&2\nexit 1\n' | install -D /dev/stdin $root/usr/bin/pod
archive crashing

# The rest is for the programs that the payload holds.

for name in origin-web-console service-catalog template-service-broker asbd; do
  if [ -e /mnt/$name ]; then
    install -D /mnt/$name $root/usr/bin/$name
    archive $name
  fi
done

for name in cluster-monitoring-operator prometheus-operator; do
  if [ -e /mnt/$name ]; then
    install -D /mnt/$name $root/usr/bin/operator
    archive $name
  fi
done

if [ -e /mnt/bridge ]; then
  install -D /mnt/bridge $root/opt/bridge/bin/bridge
  cp -r /mnt/bridge-static $root/opt/bridge/static
  archive bridge
fi

if [ -e /mnt/dockerregistry ]; then
  install -D /mnt/dockerregistry $root/usr/bin/dockerregistry
  install -m 644 /mnt/recipe/registry.yml $root/config.yml
  archive dockerregistry
fi

if [ -e /mnt/router ]; then
  add_programs haproxy
  # The router runs as any user of root's group, and haproxy listens on port 80.
  setcap cap_net_bind_service=ep $root/usr/bin/haproxy
  home=$root/var/lib/haproxy
  mkdir -p $home/{router/{certs,cacerts,whitelists},conf/.tmp,run,bin,log}
  cp -r /mnt/router/. $home
  chmod +x $home/reload-haproxy
  chmod -R g+w $home
  archive router
fi

if [ -e /mnt/sdn-cni-plugin ]; then
  add_programs ip conntrack ethtool nice expr install chown uuidgen ovsdb-{server,tool,client} ovs-{vsctl,ofctl,appctl,vswitchd}
  add_programs xtables-legacy-multi
  for name in iptables{,-save,-restore}; do ln -s xtables-legacy-multi $root/usr/bin/$name; done
  cp -a --parents /usr/lib/x86_64-linux-gnu/xtables /usr/share/openvswitch /etc/protocols $root
  mkdir -p $root/{usr/libexec/lab,var/lib/openvswitch,var/log}
  mv $root/usr/bin/ovs-{vsctl,vswitchd} $root/usr/libexec/lab/
  install /mnt/underlay $root/usr/libexec/lab/
  install -D --target-directory $root/opt/cni/bin /usr/lib/cni/{host-local,loopback} /mnt/sdn-cni-plugin
  cp -r /mnt/recipe/sdn/. $root
  archive sdn
fi
