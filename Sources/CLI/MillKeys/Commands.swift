import MillCommand

package let keysCommands = [
    KeyList.command, KeyRequest.show, KeyRequest.revoke, KeyRequest.reinstate, KeyRequest.erase, KeyExport.command,
    KeyImport.command, Recount.command, StoreUpload.command,
]

/// A random prefix for the job IDs of one run. A job with the same bytes as an earlier run's would count as a resend.
func newRunName(_ verb: String) -> String { "\(verb)-\(String(UInt64.random(in: 1 << 44..<1 << 48), radix: 16))" }
