# For a Strimzi cluster named `kafka` in the namespace `kafka`, with `simple` authorization and a listener on 9093
# that has `tls` authentication.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kafka

images:
  - {name: attestmill, newName: registry.example.com/attestmill, newTag: 0.2.0}

resources:
  - topics.yaml
  - users.yaml
  - init.yaml
  - worker.yaml
  - standby.yaml
  - scaling.yaml
  # - front.yaml
  # - gateway.yaml

configMapGenerator:
  - name: attestmill-policy
    files: [policy.json]
  - name: attestmill-kafka
    literals:
      - ATTESTMILL_BOOTSTRAP_SERVER=kafka-kafka-bootstrap.kafka.svc:9093
      - ATTESTMILL_X_SECURITY_PROTOCOL=SSL
      - ATTESTMILL_X_SSL_CA_LOCATION=/etc/kafka/ca.crt
      - ATTESTMILL_X_SSL_CERTIFICATE_LOCATION=/etc/kafka/user.crt
      - ATTESTMILL_X_SSL_KEY_LOCATION=/etc/kafka/user.key
