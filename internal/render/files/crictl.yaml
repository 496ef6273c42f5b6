runtime-endpoint: unix:///var/run/crio/crio.sock
