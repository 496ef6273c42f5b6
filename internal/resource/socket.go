package resource

// Socket is a systemd socket that listens now and after a boot.
func Socket(name string) Setting {
	return Setting{
		Summary: "enable and start " + name + ".socket", Args: []string{name + ".socket"},
		Test: `systemctl -q is-enabled "$1" && systemctl -q is-active "$1"`, Set: `systemctl -q enable "$1" && systemctl start "$1"`,
	}
}
