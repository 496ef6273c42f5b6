apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: glusterfs-{{ .Name }}
  namespace: {{ .Namespace }}
  labels:
    glusterfs: {{ .Name }}-daemonset
spec:
  selector:
    matchLabels:
      glusterfs: {{ .Name }}-pod
  # A server may go only once the others have healed, which the DaemonSet cannot know.
  updateStrategy: {type: OnDelete}
  template:
    metadata:
      labels:
        glusterfs: {{ .Name }}-pod
        # heketi finds a node's server by this label.
        glusterfs-node: pod
      annotations:
        shiftctl.io/template-sum: {{ podChecksum }}
    spec:
      serviceAccountName: glusterfs-{{ .Name }}
      hostNetwork: true
      nodeSelector: {{ optional .Labels }}
      containers:
      - name: glusterfs
        image: {{ .Image }}
        imagePullPolicy: IfNotPresent
        resources:
          requests: {cpu: 100m, memory: 100Mi}
        securityContext: {privileged: true}
        # The default lies in /dev, which may be the host's.
        terminationMessagePath: /var/log/termination.log
        env:
        - name: GB_GLFS_LRU_COUNT
          value: {{ print .OpenBlockHosts }}
        - {name: GB_LOGDIR, value: /var/log/glusterfs/gluster-block}
        - {name: GLUSTER_BLOCKD_STATUS_PROBE_ENABLE, value: "1"}
        - name: HOST_DEV_DIR
          value: {{ .DeviceDir }}
        - {name: TCMU_LOGDIR, value: /var/log/glusterfs/gluster-block}
        # Older images have no status-probe.sh.
        readinessProbe:
          exec:
            command:
            - /bin/bash
            - -c
            - probe=/usr/local/bin/status-probe.sh; [ -x $probe ] && exec $probe readiness; systemctl status glusterd.service
          initialDelaySeconds: 40
          periodSeconds: 25
          timeoutSeconds: 3
          failureThreshold: 50
        livenessProbe:
          exec:
            command:
            - /bin/bash
            - -c
            - probe=/usr/local/bin/status-probe.sh; [ -x $probe ] && exec $probe liveness; systemctl status glusterd.service
          initialDelaySeconds: 40
          periodSeconds: 25
          timeoutSeconds: 3
          failureThreshold: 50
        volumeMounts:
        # /run must be mounted before /run/lvm.
        - {name: glusterfs-run, mountPath: /run}
        - {name: glusterfs-heketi, mountPath: /var/lib/heketi}
        - {name: glusterfs-config, mountPath: /var/lib/glusterd}
        - {name: glusterfs-misc, mountPath: /var/lib/misc/glusterfsd}
        - {name: glusterfs-etc, mountPath: /etc/glusterfs}
        - {name: glusterfs-target, mountPath: /etc/target}
        - {name: glusterfs-logs, mountPath: /var/log/glusterfs}
        - {name: glusterfs-lvm, mountPath: /run/lvm}
        - name: glusterfs-dev
          mountPath: {{ or .DeviceDir "/dev" }}
        - {name: host-rootfs, mountPath: /rootfs}
        - {name: glusterfs-block-sys-class, mountPath: /sys/class}
        - {name: glusterfs-block-sys-module, mountPath: /sys/module}
        - {name: glusterfs-cgroup, mountPath: /sys/fs/cgroup, readOnly: true}
        - {name: glusterfs-ssl, mountPath: /etc/ssl, readOnly: true}
        - {name: kernel-modules, mountPath: /usr/lib/modules, readOnly: true}
      volumes:
      - {name: glusterfs-heketi, hostPath: {path: /var/lib/heketi}}
      - {name: glusterfs-config, hostPath: {path: /var/lib/glusterd}}
      - {name: glusterfs-misc, hostPath: {path: /var/lib/misc/glusterfsd}}
      - {name: glusterfs-etc, hostPath: {path: /etc/glusterfs}}
      - {name: glusterfs-target, hostPath: {path: /etc/target}}
      - {name: glusterfs-logs, hostPath: {path: /var/log/glusterfs}}
      - {name: glusterfs-lvm, hostPath: {path: /run/lvm}}
      - {name: glusterfs-dev, hostPath: {path: /dev}}
      - {name: host-rootfs, hostPath: {path: /}}
      - {name: glusterfs-block-sys-class, hostPath: {path: /sys/class}}
      - {name: glusterfs-block-sys-module, hostPath: {path: /sys/module}}
      - {name: glusterfs-cgroup, hostPath: {path: /sys/fs/cgroup}}
      - {name: glusterfs-ssl, hostPath: {path: /etc/ssl}}
      - {name: kernel-modules, hostPath: {path: /usr/lib/modules}}
      - {name: glusterfs-run, emptyDir: {medium: Memory}}
