# This job puts the bootstrap heketi's database on its volume. It never replaces a database, nor leaves half of one.
apiVersion: batch/v1
kind: Job
metadata:
  name: heketi-{{ .Name }}-database-copy
  namespace: {{ .Namespace }}
  labels: {deploy-heketi: support}
spec:
  template:
    metadata:
      labels: {deploy-heketi: support}
      annotations:
        shiftctl.io/template-sum: {{ podChecksum }}
    spec:
      serviceAccountName: heketi-{{ .Name }}-service-account
      restartPolicy: Never
      containers:
      - name: heketi
        image: {{ .Heketi.Image }}
        imagePullPolicy: IfNotPresent
        command:
        - /bin/bash
        - -c
        - set -e; cd /heketi; [ ! -s heketi.db ] || exit 0; gunzip < /copy/heketi.db.gz > .heketi.db; sync; mv .heketi.db heketi.db
        volumeMounts:
        - {name: db, mountPath: /heketi}
        - {name: copy, mountPath: /copy}
      volumes:
      - name: db
        glusterfs:
          endpoints: heketi-db-{{ .Name }}-endpoints
          path: heketidbstorage
      - name: copy
        secret:
          secretName: heketi-{{ .Name }}-database-copy
