# Read by dist.sh. Every mode is spelled out, so that the checkout's umask does not reach the packages.
name: shiftctl
arch: ${PACKAGE_ARCH}
version: ${PACKAGE_VERSION}
version_schema: none
release: "1"
section: admin
maintainer: The shiftctl project
license: Apache-2.0
homepage: https://github.com/shiftctl/shiftctl
description: |
  Installer for OpenShift and OKD 3.11
  shiftctl installs, grows and repairs clusters over SSH, from the inventories
  that were written for openshift-ansible.
rpm:
  buildhost: localhost
  # RHEL 7's rpm cannot read zstd.
  compression: gzip
deb:
  compression: gzip
contents:
  - {src: dist/.stage/shiftctl, dst: /usr/bin/shiftctl, file_info: {mode: 0755}}
  - {src: dist/.stage/man/*.1.gz, dst: /usr/share/man/man1/, file_info: {mode: 0644}}
  - {src: dist/.stage/completion.bash, dst: /usr/share/bash-completion/completions/shiftctl, file_info: {mode: 0644}}
  - {src: dist/.stage/completion.fish, dst: /usr/share/fish/vendor_completions.d/shiftctl.fish, file_info: {mode: 0644}}
  - {src: dist/.stage/completion.zsh, dst: /usr/share/zsh/site-functions/_shiftctl, file_info: {mode: 0644}, packager: rpm}
  - {src: dist/.stage/completion.zsh, dst: /usr/share/zsh/vendor-completions/_shiftctl, file_info: {mode: 0644}, packager: deb}
  - {src: packaging/systemd/*, dst: /usr/lib/systemd/system/, file_info: {mode: 0644}}
  - {src: packaging/timers.conf, dst: /etc/shiftctl/timers.conf, type: config|noreplace, file_info: {mode: 0600}}
  - {src: examples/alerts.yml, dst: /usr/share/doc/shiftctl/examples/alerts.yml, file_info: {mode: 0644}}
  - {src: LICENSE, dst: /usr/share/licenses/shiftctl/LICENSE, file_info: {mode: 0644}, packager: rpm}
  - {src: LICENSE, dst: /usr/share/doc/shiftctl/copyright, file_info: {mode: 0644}, packager: deb}
  - {src: README.md, dst: /usr/share/doc/shiftctl/README.md, file_info: {mode: 0644}}
  - {src: docs/*.*, dst: /usr/share/doc/shiftctl/docs/, file_info: {mode: 0644}}
  - {src: docs/guides/*, dst: /usr/share/doc/shiftctl/docs/guides/, file_info: {mode: 0644}}
  - {src: docs/reference/*, dst: /usr/share/doc/shiftctl/docs/reference/, file_info: {mode: 0644}}
  - {src: docs/dev/*, dst: /usr/share/doc/shiftctl/docs/dev/, file_info: {mode: 0644}}
  - {src: examples/*hosts, dst: /usr/share/doc/shiftctl/examples/, file_info: {mode: 0644}}
  - {src: testdata/inventories/*, dst: /usr/share/doc/shiftctl/testdata/inventories/, file_info: {mode: 0644}}
