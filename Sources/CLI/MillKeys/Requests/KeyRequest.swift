import MillCommand
import MillEncoding
import MillMessages
import MillNamespace
import MillSystem

/// The commands that send one job for each key that they are given, and print the verdicts.
enum KeyRequest {
    private static let note = Option.value(
        "note", valueName: "TEXT", help: "Why; the jobs and their verdicts keep it in their context"
    ).withoutVariable

    static let show = command(
        "show", sending: .inspect, summary: "Show what is stored of a key",
        details: "The exit status is 1 if a key is unknown.")
    static let revoke = command(
        "revoke", sending: .revoke, summary: "Refuse a key from now on",
        details: "It works on a key that is not known yet too. Under rules 2, 'keys reinstate' undoes it.")
    static let reinstate = command(
        "reinstate", sending: .reinstate, summary: "Undo a key's revocation",
        details: "It needs rules 2. The key has its counters as before. An erased key stays refused.")
    static let erase = command(
        "erase", sending: .erase, summary: "Revoke a key, and drop all else that is stored of it",
        details: "This cannot be undone. The key's jobs and verdicts stay in their topics until retention takes them.")

    private static func command(_ verb: String, sending type: JobType, summary: String, details: String) -> Command {
        Command(
            name: "keys \(verb)", summary: summary, details: "Prints a worker's verdict for each key. \(details)",
            example: """
                attestmill keys \(verb) -b kafka:9092 FUNCtlB22EQRra6dptsiyEZ+Y5wZggyv/m+wkJgF57Y=
                attestmill keys \(verb) -b kafka:9092 --subject user-1842
                attestmill keys \(verb) -b kafka:9092 - < keys.txt
                """,
            options: (type == .inspect ? [] : [note]) + KeySelection.options + [.verdictTimeout] + Option.kafka,
            operands: KeySelection.operands
        ) { try run($0, verb, sending: type) }
    }

    private static func run(_ arguments: Arguments, _ verb: String, sending type: JobType) throws -> ExitStatus {
        var selection = try KeySelection(arguments)
        let context = try arguments.optionalText(note).map(context)
        let timeout = try arguments.optionalDuration(.verdictTimeout)
        let cluster = try Cluster(Connection(arguments))
        try selection.gather(in: cluster)
        guard selection.count > 0 else {
            if let subject = selection.subject { throw Failure(.finding, "no key has the subject \(quoted(subject))") }
            Logger.standard.info("the list names no key, so nothing was sent")
            return .ok
        }

        let sender = try JobSender(cluster, waiting: .forEveryVerdict(timeout: timeout))
        sender.onVerdict = { warnIfSurprising($0, to: type) }
        let runName = newRunName(verb)
        let progress = File.standardOutput.isTerminal ? nil : ProgressLine()
        defer { progress?.clear() }
        try selection.forEachKey { keyID in
            var job = JSONObjectWriter(type, id: "\(runName)-\(sender.sent + 1)", keyID: keyID)
            job.add("context", json: context)
            try sender.send(job.finish(), about: keyID)
            progress?.update("sending \(progressBar(sender.sent, of: selection.count))")
        }
        try sender.finish()
        return sender.refused > 0 ? .finding : .ok
    }

    private static func context(withNote text: String) throws(Failure) -> Bytes {
        var json = JSONObjectWriter()
        json.add("note", text)
        let context = json.finish()
        guard context.count <= Limits.contextBytesMax else {
            throw Failure(
                .usage, "--note takes \(context.count) bytes as JSON, and a job has room for \(Limits.contextBytesMax)")
        }
        return context
    }

    private static func warnIfSurprising(_ verdict: WrittenVerdict, to type: JobType) {
        // A mistyped ID is `applied` too, while the key that was meant still works.
        if verdict["previous_status"] == Verdict.KeyStatus.unknown.rawValue {
            Logger.standard.warning(
                "this key was unknown, and is refused from now on; check its ID and --namespace",
                ["key_id": verdict["key_id"] ?? ""])
        }
        if type == .reinstate, verdict["reason"] == Reason.malformedJob.rawValue {
            Logger.standard.warning("a key can be reinstated only under a policy with rules 2")
        }
    }
}
