#!/usr/bin/env bash
# Builds a release in dist/; `make dist` runs it. One commit and one version of Go give the same bytes anywhere.
set -euo pipefail
cd "$(dirname "$0")/.."
(($#)) || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
if [[ -z ${VERSION:-} ]]; then
  echo 'this is no git checkout; name the release, as in: SOURCE_DATE_EPOCH=1800000000 make dist VERSION=v1.2.3' >&2
  exit 1
fi

SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
export SOURCE_DATE_EPOCH TZ=UTC LC_ALL=C CGO_ENABLED=0 GOFLAGS=-mod=readonly GOEXPERIMENT= GOAMD64=v1 GOARM64=v8.0
umask 022

# Packages must sort as the commits do: 1.2.0~rc1 < 1.2.0 < 1.2.0+3.gabc1234.
if [[ $VERSION =~ ^v?[0-9]+\.[0-9]+\.[0-9]+ ]]; then
  PACKAGE_VERSION=$(sed -E 's/^v//; s/-([0-9]+)-(g[0-9a-f]+)/+\1.\2/; s/-dirty$/+dirty/; s/^([0-9.]+)-/\1~/; s/-/./g' <<< "$VERSION")
else
  PACKAGE_VERSION=0.0.0+$(git rev-list --count HEAD).g${VERSION//-/.}
fi
export PACKAGE_VERSION

# Go's own stamp would tell a clone from a worktree or an archive.
flags=(-trimpath -buildvcs=false -ldflags "-s -w -X github.com/shiftctl/shiftctl/internal/version.release=$VERSION")
stage=dist/.stage
rm -rf dist
mkdir -p $stage
trap 'rm -rf $stage' EXIT

GOOS= GOARCH= go build "${flags[@]}" -o $stage/native ./cmd/shiftctl
$stage/native man $stage/man
gzip -9n $stage/man/*
for shell in bash zsh fish; do
  $stage/native completion $shell > $stage/completion.$shell
done

for platform; do
  os=${platform%/*} arch=${platform#*/}
  program=dist/shiftctl-$VERSION-$os-$arch
  GOOS=$os GOARCH=$arch go build "${flags[@]}" -o "$program" ./cmd/shiftctl
  [[ $os == linux ]] || continue
  cp "$program" $stage/shiftctl
  for packager in rpm deb; do
    PACKAGE_ARCH=$arch "$NFPM" package --config packaging/nfpm.yaml --packager $packager --target dist/ > /dev/null
  done
done

cd dist
sums=$(if command -v sha256sum > /dev/null; then sha256sum shiftctl*; else shasum -a 256 shiftctl*; fi)
tee SHA256SUMS <<< "$sums"
cd ..
