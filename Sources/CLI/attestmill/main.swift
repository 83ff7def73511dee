import MillAdmin
import MillCommand
import MillDemo
import MillKeys
import MillOffline

let groups = [
    workerCommands, frontCommands, adminCommands, offlineCommands, keysCommands, auditCommands, evidenceCommands,
    gatewayCommands, demoCommands,
]

Program(
    name: "attestmill", version: "0.2.0", summary: "Verifies Apple App Attest proofs from Kafka",
    commands: groups.flatMap { $0 }
).main()
