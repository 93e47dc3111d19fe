# Audits a list on several pods, then merges their results into /data/site. docs/scorecards.md has the steps.
#
# It needs a ReadWriteMany claim named `scorecard` that user 1000 may write, and that holds `servers.yaml` and a Linux
# build of `mcp-audit`. The pods run other people's code: give them a namespace and a network policy of their own.
apiVersion: v1
kind: ConfigMap
metadata:
  name: scorecard
data:
  # Pods of the same run resume it. Give each new run another name.
  RUN: first
  # The same as `completions` below.
  SHARDS: "8"
---
apiVersion: batch/v1
kind: Job
metadata:
  name: scorecard
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  backoffLimitPerIndex: 3
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: uv
          image: ghcr.io/astral-sh/uv:debian-slim
          command: [cp, /usr/local/bin/uv, /usr/local/bin/uvx, /tools]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tools, mountPath: /tools}
      containers:
        - name: audit
          image: docker.io/library/node:24-trixie
          # Kubernetes counts from 0 and --shard from 1. It also reads $$ as $.
          command:
            - sh
            - -ec
            - |
              shard=$$((JOB_COMPLETION_INDEX + 1))
              export PATH="/tools:$PATH"
              exec /data/mcp-audit scorecard /data/servers.yaml \
                --out "/data/runs/$RUN/$shard" --shard "$shard/$SHARDS" --jobs 2
          envFrom:
            - configMapRef: {name: scorecard}
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tools, mountPath: /tools, readOnly: true}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: scorecard}}
        - {name: tools, emptyDir: {}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: scorecard-merge
spec:
  # Until the audits have ended.
  suspend: true
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: merge
          image: docker.io/library/node:24-trixie
          command: [sh, -ec, 'exec /data/mcp-audit scorecard merge "/data/runs/$RUN"/* --out /data/site']
          envFrom:
            - configMapRef: {name: scorecard}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: scorecard}}
