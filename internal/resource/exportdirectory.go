package resource

// ExportDirectory is a directory that any pod may write to through NFS, whatever its user. A directory of root's
// is opened up only while it is empty, as a new disk's is; any other stays as its owner has it.
func ExportDirectory(path string) Setting {
	return Setting{
		Summary: "make " + path + " a directory that pods can write to", Args: []string{path},
		Test: `# test the folder of an export
[ -d "$1" ] || exit
[ "$(stat -L -c %u:%g -- "$1")" != 0:0 ] || [ -n "$(find "$1/" -mindepth 1 -maxdepth 1 ! -name lost+found -print -quit)" ]`,
		// The number is that of a squashed root, whose name differs between CentOS and Fedora.
		Set: `# open the folder of an export
umask 022
mkdir -p -- "$1" && chmod 0777 -- "$1" && chown 65534:65534 -- "$1"`,
	}
}
