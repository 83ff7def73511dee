apiVersion: apps/v1
kind: Deployment
metadata:
  name: attestmill-worker
spec:
  # No `replicas`: scaling.yaml sets them.
  # A new worker is ready for a moment before it is given partitions. This outlasts that moment.
  minReadySeconds: 30
  strategy:
    # One may be unavailable, or a stopped partition would block the upgrade that is its remedy.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: attestmill, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: attestmill, app.kubernetes.io/component: worker}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      # --drain-ms, and 30 s for the checkpoints before and after.
      terminationGracePeriodSeconds: 90
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: attestmill, app.kubernetes.io/component: worker}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: attestmill
          # A successor starts with an empty store, so draining must outlast a cold restore.
          args: [worker, --store, /var/lib/attestmill, --http, ":9464", --threads, "2", --drain-ms, "60000"]
          envFrom:
            - configMapRef: {name: attestmill-kafka}
          env:
            # `attestmill status` shows it as the owner.
            - name: ATTESTMILL_X_CLIENT_ID
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          ports:
            - {name: http, containerPort: 9464}
          livenessProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: "2", memory: 2Gi, ephemeral-storage: 10Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: kafka, mountPath: /etc/kafka, readOnly: true}
            - {name: store, mountPath: /var/lib/attestmill}
      volumes:
        - name: kafka
          projected:
            defaultMode: 288 # 0440
            sources:
              - secret:
                  name: kafka-cluster-ca-cert
                  items: [{key: ca.crt, path: ca.crt}]
              - secret:
                  name: attestmill-worker
                  items: [{key: user.crt, path: user.crt}, {key: user.key, path: user.key}]
        - {name: store, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: attestmill-worker
spec:
  maxUnavailable: 1
  # In a broker outage no worker is ready, and that must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: attestmill, app.kubernetes.io/component: worker}
