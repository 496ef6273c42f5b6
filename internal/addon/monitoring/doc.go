// Package monitoring is the add-on for the cluster monitoring operator, which makes Prometheus and all the rest.
//
// # Differences from openshift-ansible
//
//   - A changed variable reaches the ConfigMap, key by key, and other hand edits stay (reason: openshift-ansible writes a console's
//     configuration once, and monitoring's whole).
//   - The role has the same rights in fewer rules; on OKD, Prometheus, Alertmanager and node-exporter are their own projects' builds
//     of the same versions, and oauth-proxy is OKD 4.2's, all from quay.io (reason: Docker Hub's images under openshift/ were
//     withdrawn in 2023).
//   - A proxy whose URL has a password is left out of its configuration, and validate says so (reason: that is a ConfigMap).
//   - ..._namespace is refused, as is openshift_metrics_server_project (reason: the projects' names are fixed).
package monitoring
