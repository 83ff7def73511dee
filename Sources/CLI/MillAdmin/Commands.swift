import MillCommand

package let adminCommands: [Command] = [
    Initialize.command, ApplyPolicy.command, ShowPolicy.command, ListPolicies.command, RollBackPolicy.command,
    Send.command, Status.command, Doctor.command, Skip.command,
]

extension Option {
    static let asJSON = Option.flag("json", help: "Print JSON Lines")
    static let policyPartition = Option.value("partition", valueName: "P", help: "The partition to ask", default: "0")
    static let sign = Option.value(
        "sign", valueName: "KEY.pem", help: "Sign with this P-256 key, one of the admin_keys of the policy in force")
}
