// Package metrics is the add-on for Heapster, which collects metrics, with Hawkular and Cassandra, which keep them.
//
// # Differences from openshift-ansible
//
//   - The CA is kept in the secret metrics-signer; certificates and passwords stay while they fit (reason: a re-run restarts nothing).
//   - The trust stores hold the CA alone (reason: upstream's hold it too, after a certificate that it has signed).
//   - The JGroups password is in hawkular-metrics-account, and the htpasswd line is SHA-1 (reason: no secret is in a pod's
//     description; Hawkular reads SHA-1 and MD5).
//   - Accounts list no secrets (reason: nothing limits references to secrets).
//   - A claim's class holds for dynamic too, and such a claim has no selector (reason: a provisioner refuses a selector).
//   - With openshift_metrics_storage_create_pvc, the first member uses that claim (reason: it would take the volume from Cassandra).
//   - A request above its limit is lowered to it (reason: the API refuses it).
//   - The schema job runs again when it or Cassandra changes, or when it has failed (reason: not on every run).
package metrics
