// Package dockergc is the add-on that deletes what builds leave in docker on nodes whose kubelet runs CRI-O, and so does not.
//
// # Differences from openshift-ansible
//
//   - It runs from the control plane's image, and mounts each node's real docker directory (reason: a mirror has that image already).
package dockergc
