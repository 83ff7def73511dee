# It needs the Secret attestmill-front-secrets; docs/serve.md makes it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: attestmill-front
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: attestmill, app.kubernetes.io/component: front}
  template:
    metadata:
      labels: {app.kubernetes.io/name: attestmill, app.kubernetes.io/component: front}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: attestmill, app.kubernetes.io/component: front}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: front
          image: attestmill
          args:
            [serve, --listen, ":8470", --http, ":9464", --token-file, /etc/front/tokens, --challenge-key, /etc/front/challenge-key]
          envFrom:
            - configMapRef: {name: attestmill-kafka}
          ports:
            - {name: requests, containerPort: 8470}
            - {name: http, containerPort: 9464}
          # The Service takes a moment to stop sending requests to a pod that is ending.
          lifecycle:
            preStop: {exec: {command: [sleep, "5"]}}
          livenessProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 768Mi}
            limits: {memory: 768Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: kafka, mountPath: /etc/kafka, readOnly: true}
            - {name: secrets, mountPath: /etc/front, readOnly: true}
      volumes:
        - name: kafka
          projected:
            defaultMode: 288 # 0440
            sources:
              - secret:
                  name: kafka-cluster-ca-cert
                  items: [{key: ca.crt, path: ca.crt}]
              - secret:
                  name: attestmill-front
                  items: [{key: user.crt, path: user.crt}, {key: user.key, path: user.key}]
        - name: secrets
          secret:
            secretName: attestmill-front-secrets
            defaultMode: 288 # 0440
---
# Plain HTTP, so keep it inside the cluster.
apiVersion: v1
kind: Service
metadata:
  name: attestmill-front
spec:
  selector: {app.kubernetes.io/name: attestmill, app.kubernetes.io/component: front}
  ports:
    - {name: http, port: 8470, targetPort: requests}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: attestmill-front
spec:
  maxUnavailable: 1
  # While no broker answers no front is ready, and that must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: attestmill, app.kubernetes.io/component: front}
