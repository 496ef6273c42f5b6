// Package addon says what an add-on is. Each lives in a directory below this one, and package addons lists them.
//
// # Differences from openshift-ansible
//
// Each add-on's package lists its own. These hold for all:
//   - Turning an add-on off leaves it running, where openshift-ansible removes it.
//   - Deployments and DaemonSets are apps/v1, with their selectors spelled out. Amounts are spelled as the API stores them, such as
//     2500M.
//   - Left out are fields that repeat the API's defaults or that it ignores, descriptions, the names of pod templates, and templates.
//   - Objects have the label shiftctl.io/add-on. Pods are replaced by annotations under shiftctl.io/, not by ca_hash or a random one.
//   - The scripts of probes, the spelling of flags and the names of some volumes differ, and do the same.
package addon
