asyncapi: 3.0.0
info:
  title: attestmill
  version: 0.2.0
  description: >-
    The topics of a pool that verifies Apple App Attest proofs, as a backend sees them. The state topic is the
    workers' own, and is left out.
  license:
    name: Apache-2.0
defaultContentType: application/json

channels:
  jobs:
    address: "{namespace}.jobs"
    description: >-
      A job's partition must be Java's default for its record key, (murmur2(key) & 0x7fffffff) % partitions.
      Elsewhere it is answered as misrouted. A job that names no key may be in any partition.
    parameters:
      namespace: {$ref: "#/components/parameters/namespace"}
    messages:
      job: {$ref: "#/components/messages/job"}
  verdicts:
    address: "{namespace}.verdicts"
    description: >-
      One verdict for every job, in the partition with the job's number. After a crash a verdict can appear again,
      byte for byte the same, so readers drop repeats by its partition and offset members.
    parameters:
      namespace: {$ref: "#/components/parameters/namespace"}
    messages:
      verdict: {$ref: "#/components/messages/verdict"}
  replies:
    address: null
    description: >-
      A topic of the backend's own, whose name starts with the namespace and ".replies". Copies are best effort.
    messages:
      verdict: {$ref: "#/components/messages/verdict"}
      result: {$ref: "#/components/messages/deviceCheckResult"}
  receipts:
    address: "{namespace}.receipts"
    description: Compacted, with the newest verified receipt of each key.
    parameters:
      namespace: {$ref: "#/components/parameters/namespace"}
    messages:
      receipt: {$ref: "#/components/messages/receipt"}
  deviceCheck:
    address: "{namespace}.devicecheck"
    description: Served by the gateway to Apple, from any partition.
    parameters:
      namespace: {$ref: "#/components/parameters/namespace"}
    messages:
      request: {$ref: "#/components/messages/deviceCheckRequest"}
  deviceCheckResults:
    address: "{namespace}.devicecheck-results"
    parameters:
      namespace: {$ref: "#/components/parameters/namespace"}
    messages:
      result: {$ref: "#/components/messages/deviceCheckResult"}

operations:
  sendJob:
    action: send
    channel: {$ref: "#/channels/jobs"}
    reply:
      address: {$ref: "#/components/replyAddresses/replyTopic"}
      channel: {$ref: "#/channels/replies"}
      messages:
        - $ref: "#/channels/replies/messages/verdict"
  readVerdicts:
    action: receive
    channel: {$ref: "#/channels/verdicts"}
  readReceipts:
    action: receive
    channel: {$ref: "#/channels/receipts"}
  sendDeviceCheckRequest:
    action: send
    channel: {$ref: "#/channels/deviceCheck"}
    reply:
      address: {$ref: "#/components/replyAddresses/replyTopic"}
      channel: {$ref: "#/channels/replies"}
      messages:
        - $ref: "#/channels/replies/messages/result"
  readDeviceCheckResults:
    action: receive
    channel: {$ref: "#/channels/deviceCheckResults"}

components:
  parameters:
    namespace:
      description: The pool's --namespace.
      default: attestmill
  replyAddresses:
    replyTopic:
      location: $message.header#/kafka_replyTopic
  correlationIds:
    header:
      location: $message.header#/kafka_correlationId
  messageBindings:
    byKeyID:
      kafka:
        key:
          description: The key ID in padded standard base64. A verdict has its job's record key.
          type: string
  messages:
    job:
      payload: {$ref: job.schema.json}
      headers: {$ref: "#/components/schemas/requestHeaders"}
      correlationId: {$ref: "#/components/correlationIds/header"}
      bindings: {$ref: "#/components/messageBindings/byKeyID"}
      examples:
        - payload: {type: inspect, id: r-81f3, key_id: LXEWQrcmsEQBYnyp+6wy9chTD7GQPMTbAiWHF5IaSIE=}
    verdict:
      payload: {$ref: verdict.schema.json}
      headers: {$ref: "#/components/schemas/copiedHeaders"}
      correlationId: {$ref: "#/components/correlationIds/header"}
      bindings: {$ref: "#/components/messageBindings/byKeyID"}
    receipt:
      payload: {$ref: receipt.schema.json}
      bindings: {$ref: "#/components/messageBindings/byKeyID"}
    deviceCheckRequest:
      payload: {$ref: devicecheck-request.schema.json}
      headers: {$ref: "#/components/schemas/requestHeaders"}
      correlationId: {$ref: "#/components/correlationIds/header"}
      examples:
        - payload: {type: update, id: r-17, device_token: AgAAAA==, bit0: true}
    deviceCheckResult:
      payload: {$ref: devicecheck-result.schema.json}
      headers: {$ref: "#/components/schemas/copiedHeaders"}
      correlationId: {$ref: "#/components/correlationIds/header"}
  schemas:
    copiedHeaders:
      description: An answer repeats these headers of its request, each if it has at most 1 KiB.
      type: object
      properties:
        traceparent: {type: string}
        tracestate: {type: string}
        kafka_correlationId: {type: string, format: binary}
    requestHeaders:
      type: object
      allOf:
        - $ref: "#/components/schemas/copiedHeaders"
      properties:
        kafka_replyTopic:
          description: Asks for a copy of the answer in this topic.
          type: string
        kafka_replyPartition:
          description: The copy's partition, as 4 bytes, big-endian.
          type: string
          format: binary
