# This becomes heketi.json. The keys come through the environment.
port: "8080"
use_auth: true
glusterfs:
  executor: {{ .Executor }}
  db: /var/lib/heketi/heketi.db
  sshexec:
    keyfile: /etc/heketi/private_key
    port: {{ print .SSHPort }}
    user: {{ .SSHUser }}
    sudo: {{ .SSHSudo }}
  auto_create_block_hosting_volume: {{ .MakesBlockHosts }}
  block_hosting_volume_size: {{ .BlockHostGiB }}
