import AttestmillClient

var configuration = AttestmillClient.Configuration(bootstrapServers: brokers)
configuration.kafkaSettings = ["client.id": "payments"]
let client = try await AttestmillClient(configuration)

let verdict = try await client.verify(
    .assertion(assertion, keyID: keyID, over: .clientData(body, challenge: challenge), subject: account),
    timeout: .seconds(2))
if verdict.outcome != .accepted { print(verdict.reason ?? "", verdict.detail ?? "") }
