// Package localstorage is the add-on that makes a persistent volume of each file system which is mounted in a class's directory on a node.
//
// # Differences from openshift-ansible
//
//   - The provisioner may read nodes, and is not given the role system:node; no feature gates are set (reason: that role reads every
//     secret; 3.11 has those gates on).
package localstorage
