// Package catalog is the add-on for the service catalog and its two brokers.
//
// # Differences from openshift-ansible
//
//   - The cluster's CA signs the catalog's certificate, which stays while it fits (reason: no further CA lies on the first master
//     alone).
//   - The catalog's API is registered once its server is ready (reason: no project can be deleted while an API is registered and
//     unserved).
//   - No templates of role bindings, no admin for the project's default account, no data-dir volume, no port 1337 (reason: nothing
//     uses them).
//   - The Ansible broker's bindings are asb-admin, asb-auth and asb-access (reason: the shared binding admin is left alone).
//   - A claim of openshift_hosted_etcd_storage_create_pvc is in the broker's project, not in default (reason: a pod mounts only its
//     own project's claims).
//   - The Ansible broker gets the site's proxy through the secret site-proxy (reason: its URL may have a password).
//   - A changed configuration replaces the broker's pods (reason: they read it at their start).
//   - The dashboard redirector, the broker's secrets, a whole ConfigMap of your own and *_remove=true are refused (reason: not built;
//     see uninstall).
package catalog
