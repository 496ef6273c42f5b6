// Package problemdetector is the add-on that watches each node's journal, and reports kernel and docker faults as events and conditions.
//
// # Differences from openshift-ansible
//
//   - Its rules know RHEL 7's name for docker, dockerd-current; ..._state=absent is refused (reason: an install removes nothing: use
//     uninstall --phase).
package problemdetector
