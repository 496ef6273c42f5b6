# Prometheus's rules for the gauges of `shiftctl doctor -o prometheus`.
groups:
  - name: shiftctl
    rules:
      - alert: ClusterFault
        expr: shiftctl_faults > 0
        for: 20m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster }} has a fault in {{ $labels.layer }}; run shiftctl doctor"
      - alert: ClusterCertificateExpiring
        expr: shiftctl_certificate_expiry_seconds < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }}: {{ $labels.part }} expires within 30 days; run shiftctl certs check"
      - alert: ClusterEtcdFilling
        expr: shiftctl_etcd_size_bytes / shiftctl_etcd_quota_bytes > 0.8
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.member }} is near its quota; run shiftctl etcd defrag"
      - alert: ClusterNotBackedUp
        expr: shiftctl_doctor_timestamp_seconds unless shiftctl_backup_age_seconds < 2 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }} has had no backup for two days"
      - alert: ClusterNotExamined
        expr: time() - shiftctl_doctor_timestamp_seconds > 3600
        labels: {severity: warning}
        annotations:
          summary: "shiftctl doctor has not reported on {{ $labels.cluster }} for an hour"
      - alert: ClusterNeverExamined
        expr: absent(shiftctl_doctor_timestamp_seconds)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "shiftctl doctor has written no gauges; run systemctl status shiftctl-doctor"
