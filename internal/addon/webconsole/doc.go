// Package webconsole is the add-on for the developers' console, which the API serves under /console/.
//
// # Differences from openshift-ansible
//
//   - A changed variable reaches the ConfigMap, key by key, and other hand edits stay (reason: openshift-ansible writes a console's
//     configuration once, and monitoring's whole).
//   - Scripts and style sheets must be https:// (reason: browsers load no others into its page).
package webconsole
