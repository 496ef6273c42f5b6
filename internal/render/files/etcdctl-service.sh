# etcdctl2 and etcdctl3 run etcdctl against this host's member, with its certificates.
_etcd_endpoint() {
  sed -n 's/^ETCD_ADVERTISE_CLIENT_URLS=//p' /etc/etcd/etcd.conf
}

etcdctl2() {
  ETCDCTL_API=2 etcdctl --endpoints "$(_etcd_endpoint)" \
    --ca-file /etc/etcd/ca.crt --cert-file /etc/etcd/peer.crt --key-file /etc/etcd/peer.key "$@"
}

etcdctl3() {
  ETCDCTL_API=3 etcdctl --endpoints "$(_etcd_endpoint)" \
    --cacert /etc/etcd/ca.crt --cert /etc/etcd/peer.crt --key /etc/etcd/peer.key "$@"
}
