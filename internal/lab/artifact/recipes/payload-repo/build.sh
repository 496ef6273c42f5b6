#!/bin/bash
# OpenShift's packages under both sets of names, in a repository that an inventory has to add.
. /mnt/recipe/rpm.sh
version=${VERSION:-3.11.0}

excluder() { # excluder NAME PATTERNS
  mkdir -p $stage/usr/sbin
  sed "s/@PATTERNS@/$2/" /mnt/recipe/excluder > "$stage/usr/sbin/$1"
  chmod 744 "$stage/usr/sbin/$1"
  scriptlets=$(printf '%s\n' %posttrans "/usr/sbin/$1 exclude" %preun "[ \$1 -ne 0 ] || /usr/sbin/$1 unexclude") \
    pack "$1" $version 'BuildArch: noarch'
}

for service in ${SERVICES:-origin atomic-openshift}; do
  # The stand-in's commands are thin, and hyperkube does their work.
  needs=()
  [ "$PAYLOAD" = real ] || needs=("Requires: $service-hyperkube = $version")

  stage_program /mnt/oc
  ln -s oc $stage/usr/bin/kubectl
  pack $service-clients $version "${needs[@]}"

  stage_program /mnt/openshift
  mkdir -p $stage/var/lib/origin
  pack $service $version "Requires: $service-clients = $version"

  stage_program /mnt/hyperkube
  pack $service-hyperkube $version

  stage_program /mnt/openshift-node-config
  install -D -m 644 /mnt/recipe/node.sysconfig $stage/etc/sysconfig/$service-node
  install -D -m 644 /mnt/recipe/origin-accounting.conf $stage/etc/systemd/system.conf.d/origin-accounting.conf
  pack $service-node $version "Requires: $service-hyperkube = $version"

  excluder $service-excluder "$(echo $service{,-clients,-clients-redistributable,-master,-node,-pod,-recycle,-hyperkube,-tests})"
  excluder $service-docker-excluder "$(echo 'docker*1.'{14..20}'*')"
done

createrepo_c --quiet /mnt/out
