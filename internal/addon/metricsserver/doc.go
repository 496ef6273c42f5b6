// Package metricsserver is the add-on that serves the API which autoscalers and `oc adm top` read.
//
// # Differences from openshift-ansible
//
//   - The cluster's CA signs its certificate (reason: openshift-ansible discards the key of the CA that it makes, so nothing can be
//     renewed).
//   - The API is registered only once the pod is ready, and is waited for (reason: no project can be deleted while a registered API is
//     unserved).
package metricsserver
