// Package archive is the format of a backup: a manifest, the hosts' files, a
// snapshot of etcd and their checksums, in a gzipped tar that age may encrypt.
// It touches no host.
//
// # Format 1
//
// An archive is a gzipped tar, inside an age file if it is encrypted. Its members are regular files, in this order:
//   - manifest.json: format, created, writer, cluster, snapshot (host, size, sha256, copied), absent, v2Keys and hosts. Fields may be
//     added
//   - hosts/HOST/PATH: each entry of the kind file, in the manifest's order
//   - etcd/snapshot.db: for etcdctl snapshot restore, which needs --skip-hash-check if it is copied
//   - SHA256SUMS: the checksums of all the others
//
// A host has name, hostname, ip, the roles master, etcd and balancer, packages, units, leftOut and entries. An entry has path, kind
// (file, folder or link), mode, owner and a link's target.
//
// Every path and every link's target must lie within the places that places.go lists, and no entry may lie beneath a link. Of those
// places /etc/origin, /etc/etcd and the kubelet's unit are always put back; the settings of docker, dnsmasq, haproxy, the firewall and
// the like only on a rebuilt host.
//
// Checksums show damage, and are no signature: whoever can write to an archive can replace it with one of their own, and so choose
// what runs as root. Only a passphrase prevents that. Keep archives where only you can write.
package archive
