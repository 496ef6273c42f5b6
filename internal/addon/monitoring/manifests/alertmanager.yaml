# Neither receiver sends anything. The second takes the alert that always fires.
global: {resolve_timeout: 5m}
receivers:
- name: default
- name: deadmansswitch
route:
  receiver: default
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
  - {match: {alertname: DeadMansSwitch}, receiver: deadmansswitch, repeat_interval: 5m}
