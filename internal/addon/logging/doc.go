// Package logging is the add-on for Fluentd, which collects logs, with Elasticsearch, Kibana and Curator.
//
// # Differences from openshift-ansible
//
//   - A restart does not pause the allocation of shards, and waits for the health that the store had, not for green (reason: a run
//     that is killed leaves no setting behind; a store without spare members is never green).
//   - Members are logging-es-data-master-0 and so on (reason: a random name could not be rendered offline).
//   - Nothing is written to /etc/origin/logging; keys have 2048 bits (reason: no master is special).
//   - Any kind of storage, or a class, gives claims, with the storage's size and access modes; a provisioned one has no selector
//     (reason: upstream keeps the logs in the pod for every kind but NFS).
//   - The proxy's cookie secret is a file; the ops store has its own prometheus-tls-ops (reason: no secret is in a pod's description;
//     a certificate names one service).
//   - Kibana's proxy gets the site's through the secret site-proxy, under the upper-case names alone (reason: its URL may have a
//     password, and Go reads either spelling).
//   - Elasticsearch has one log file of bounded size, with slow queries and deprecations in it, and its default system_call_filter
//     (reason: shorter; hosts are x86-64).
//   - Cluster role bindings have names of their own; accounts list no secrets; there is no server-tls.json or template of the event
//     router (reason: shared bindings are left alone, and nothing reads the rest).
//   - Curator's runs do not overlap, and Kibana's pods prefer different nodes (reason: upstream sets both where the API ignores them).
//   - The ops Elasticsearch never takes the other one's numbers of shards and copies; Kibana's OAuth client lists only the present
//     hosts (reason: the inventory decides).
package logging
