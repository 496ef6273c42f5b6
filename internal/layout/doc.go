// Package layout has the paths and names that a 3.11 cluster is known to have, whoever installed it.
//
// # Records on the hosts
//
// Every later release reads these, under /var/lib/shiftctl:
//   - baseline/: what was last applied to each file that may be edited
//   - written-v1/: where a file differs from its baseline, the file as shiftctl last left it, for a repair
//   - backup/TIME/: the old version of each file that a run replaced
//   - restart/: a marker for each restart that is pending, so that a crash does not lose it
//   - trial-v1/: the old files, and the processes that ran with them, while a change is tried
//   - adopting, accepted-v1: a mark, until adopt has recorded everything; on masters, the sums of the differences that it last listed
//   - restarted-v1/ROLE: the --id of the last restart
//   - downloaded-v1: the build that an unfinished upgrade has fetched
//   - last-backup-v1: on masters, JSON with the last backup's taken, path and withoutQuorum
//   - restore/: how far a restore has come, and who had each volume before it
//   - renewal-under-way: on masters, during `certs renew --within`; the next such run finishes the work even if nothing is due
//   - rotation-stage: during a rotation, the phase that the APIs serve; containers older than this file restart
//   - rotation.json: an unfinished rotation, with the new CAs' keys
//
// A baseline is stored under its file's whole path. An API object's baseline is JSON in its annotation shiftctl.io/last-applied.
//
// rotation.json has format 2, the numbers of phases begun and done, and under cas each ca with its old and new certificate, the new
// key, and atOnce; also accounts (old, key), sessionSecrets and oldSessionSecrets. A rotation of format 1 is finished without those.
// In the masters' directory, serviceaccounts.retired.keys lists the former public keys, by which restore recognises older backups, and
// the checksums of former session secrets, which install refuses to bring back.
package layout
