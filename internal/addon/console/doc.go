// Package console is the add-on for the administrators' console, which has a route.
//
// # Differences from openshift-ansible
//
//   - A changed variable reaches the ConfigMap, key by key, and other hand edits stay (reason: openshift-ansible writes a console's
//     configuration once, and monitoring's whole).
//   - Its OAuth secret is made once, and its pods are replaced only when that or the inventory's configuration changes (reason: a
//     re-run restarts nothing).
//   - A certificate without its key, or a file that is absent, is refused (reason: openshift-ansible skips an absent file).
//   - openshift_console_base_path is refused (reason: the console is served only at the root of its route).
package console
