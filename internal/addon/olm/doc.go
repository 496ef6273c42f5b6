// Package olm is the add-on for the operator lifecycle manager, without any catalog.
//
// # Differences from openshift-ansible
//
//   - The catalogs rh-operators and certified-operators are not made, and validate says so (reason: they are 700 kB of other vendors'
//     manifests; create them from openshift-ansible's roles/olm/files).
//   - The kinds check only their required fields, and have no display names; the account names no coreos-pull-secret (reason: the
//     operators judge the rest; nothing makes that secret).
package olm
