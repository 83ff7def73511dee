# Decides jobs. Only it and the standby may write verdicts, state and receipts.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: attestmill-worker
  labels: {strimzi.io/cluster: kafka}
spec:
  authentication: {type: tls}
  authorization:
    type: simple
    acls:
      - {resource: {type: topic, name: attestmill.jobs}, operations: [Read]}
      - {resource: {type: topic, name: attestmill.verdicts}, operations: [Write]}
      - {resource: {type: topic, name: attestmill.state}, operations: [Read, Write, DescribeConfigs]}
      - {resource: {type: topic, name: attestmill.receipts}, operations: [Write]}
      - {resource: {type: topic, name: attestmill.replies, patternType: prefix}, operations: [Write]}
      - {resource: {type: group, name: attestmill.workers}, operations: [Read]}
      - {resource: {type: cluster}, operations: [IdempotentWrite]}
---
# The same, but it reads the verdicts too, and has a group of its own.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: attestmill-standby
  labels: {strimzi.io/cluster: kafka}
spec:
  authentication: {type: tls}
  authorization:
    type: simple
    acls:
      - {resource: {type: topic, name: attestmill.jobs}, operations: [Read]}
      - {resource: {type: topic, name: attestmill.verdicts}, operations: [Read, Write]}
      - {resource: {type: topic, name: attestmill.state}, operations: [Read, Write, DescribeConfigs]}
      - {resource: {type: topic, name: attestmill.receipts}, operations: [Write]}
      - {resource: {type: topic, name: attestmill.replies, patternType: prefix}, operations: [Write]}
      - {resource: {type: group, name: attestmill.standbys}, operations: [Read]}
      - {resource: {type: cluster}, operations: [IdempotentWrite]}
---
# Calls Apple, and writes the refreshed receipts as jobs.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: attestmill-gateway
  labels: {strimzi.io/cluster: kafka}
spec:
  authentication: {type: tls}
  authorization:
    type: simple
    acls:
      - {resource: {type: topic, name: attestmill.receipts}, operations: [Read]}
      - {resource: {type: topic, name: attestmill.jobs}, operations: [Write]}
      - {resource: {type: topic, name: attestmill.devicecheck}, operations: [Read]}
      - {resource: {type: topic, name: attestmill.devicecheck-results}, operations: [Write]}
      - {resource: {type: topic, name: attestmill.replies, patternType: prefix}, operations: [Write]}
      - {resource: {type: group, name: attestmill.gateways., patternType: prefix}, operations: [Read]}
      - {resource: {type: cluster}, operations: [IdempotentWrite]}
---
# The HTTP front. It joins no group.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: attestmill-front
  labels: {strimzi.io/cluster: kafka}
spec:
  authentication: {type: tls}
  authorization:
    type: simple
    acls:
      - {resource: {type: topic, name: attestmill.jobs}, operations: [Write]}
      - {resource: {type: topic, name: attestmill.replies}, operations: [Read]}
      - {resource: {type: cluster}, operations: [IdempotentWrite]}
---
# Your backend. Drop what it does not use.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: attestmill-backend
  labels: {strimzi.io/cluster: kafka}
spec:
  authentication: {type: tls}
  authorization:
    type: simple
    acls:
      - {resource: {type: topic, name: attestmill.jobs}, operations: [Write]}
      - {resource: {type: topic, name: attestmill.verdicts}, operations: [Read]}
      - {resource: {type: topic, name: attestmill.devicecheck}, operations: [Write]}
      - {resource: {type: topic, name: attestmill.devicecheck-results}, operations: [Read]}
      - {resource: {type: topic, name: attestmill.replies, patternType: prefix}, operations: [Read]}
      - {resource: {type: group, name: attestmill.backends, patternType: prefix}, operations: [Read]}
      - {resource: {type: cluster}, operations: [IdempotentWrite]}
---
# For init, policy, send, status and doctor. `skip`, `store upload` and `keys recount` also need Write on the state
# topic: grant it for the occasion.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: attestmill-admin
  labels: {strimzi.io/cluster: kafka}
spec:
  authentication: {type: tls}
  authorization:
    type: simple
    acls:
      - {resource: {type: topic, name: attestmill., patternType: prefix}, operations: [Describe, DescribeConfigs]}
      - {resource: {type: topic, name: attestmill.jobs}, operations: [Read, Write]}
      - {resource: {type: topic, name: attestmill.verdicts}, operations: [Read]}
      - {resource: {type: topic, name: attestmill.state}, operations: [Read]}
      - {resource: {type: group, name: attestmill.workers}, operations: [Describe]}
      - {resource: {type: group, name: attestmill.standbys}, operations: [Describe]}
      - {resource: {type: cluster}, operations: [IdempotentWrite]}
---
# For audit and keys export.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: attestmill-auditor
  labels: {strimzi.io/cluster: kafka}
spec:
  authentication: {type: tls}
  authorization:
    type: simple
    acls:
      - {resource: {type: topic, name: attestmill.jobs}, operations: [Read]}
      - {resource: {type: topic, name: attestmill.verdicts}, operations: [Read]}
      - {resource: {type: topic, name: attestmill.state}, operations: [Read]}
      - {resource: {type: topic, name: attestmill.receipts}, operations: [Read]}
---
# Sees offsets and no record.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: attestmill-keda
  labels: {strimzi.io/cluster: kafka}
spec:
  authentication: {type: tls}
  authorization:
    type: simple
    acls:
      - {resource: {type: topic, name: attestmill.jobs}, operations: [Describe]}
      - {resource: {type: group, name: attestmill.workers}, operations: [Describe]}
