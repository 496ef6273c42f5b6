// Package glusterfs is the add-on for the GlusterFS servers in [glusterfs] and [glusterfs_registry], and for heketi, their manager.
//
// # Differences from openshift-ansible
//
//   - wipe=true acts in an install (reason: upstream reads it only when it uninstalls, so an install here always asks first).
//   - heketi's keys are in secrets and are made once; those in an existing deployment are kept (reason: no secret is in a pod's
//     description, and a re-run breaks no class).
//   - The servers have an account of their own; the project's default and router accounts do not become privileged (reason: any pod
//     there could use them).
//   - No heketi-client on a master, and no template or route for the first heketi; the database goes through
//     heketi-NAME-database-copy, and never replaces one (reason: shiftctl talks to heketi itself, and two groups may share a project).
//   - heketi's binding is heketi-NAME-edit, and is made only for the executor kubernetes (reason: the shared binding edit is left
//     alone).
//   - The registry's volume gets its project's group as it is made, and only if the registry uses it (reason: no master has to mount
//     it).
//   - With several pools in a group, the database and the registry's volume are in the first host's, and their endpoints list that
//     pool (reason: another pool's servers do not have them).
//   - The S3 gateway has an account of its own and its password in a secret; its class stays (reason: without the class the
//     provisioner could not delete its volumes).
//   - Only the servers load the kernel modules (reason: multipathd loads what a client needs).
//   - Red Hat's images may have the tag latest, or differing tags (reason: not checked).
package glusterfs
