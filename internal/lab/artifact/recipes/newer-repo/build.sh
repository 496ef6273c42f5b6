#!/bin/bash
# A later build of OKD's packages, for a test to publish. They are empty.
. /mnt/recipe/rpm.sh
version=3.11.1

pack origin-clients $version
pack origin $version "Requires: origin-clients = $version"
pack origin-hyperkube $version
pack origin-node $version "Requires: origin-hyperkube = $version"
pack origin-excluder $version 'BuildArch: noarch'
pack origin-docker-excluder $version 'BuildArch: noarch'

createrepo_c --quiet /mnt/out
