import MillAudit
import MillCommand
import MillCrypto
import MillEncoding
import MillMessages
import MillNamespace
import MillSystem

let auditCommands = [VerdictsCommand.command, AuditCommand.command, ArchiveCommand.command]

enum AuditCommand {
    private static let json = Option.flag("json", help: "Print a line for each finding, and then the totals")
    private static let whatIf = Option.value(
        "policy", valueName: "FILE", help: "Ask what this policy would have changed"
    ).withoutVariable
    private static let partition = Option.list(
        "partition", valueName: "P", help: "Only these partitions: 3, 0-7 or 1,4")
    private static let since = Option.value(
        "since", valueName: "TIME", help: "Only jobs from then on: RFC 3339, a date in UTC, or an age such as 7d")
    private static let until = Option.value("until", valueName: "TIME", help: "Only jobs from before then")
    private static let key = Option.value("key", valueName: "KEY_ID", help: "Only this key, and print its timeline")
    private static let id = Option.filter("id", valueName: "ID", help: "Only jobs with this id, and print them")
    private static let subject = Option.filter(
        "subject", valueName: "NAME", help: "Only this account's jobs, and print them")
    private static let signer = Option.signer(isRequired: false)
    private static let extends = Option.value(
        "extends", valueName: "FILE", help: "Fail unless the archive starts with this earlier checkpoint's tree")
    private static let maxSkew = Option.value(
        "max-skew", valueName: "DURATION", help: "Fail if an accepted proof's time is further from its record's")
    private static let andBroker = Option.flag("and-broker", help: "Go on to the broker where the archive ends")
    private static let fromSnapshot = Option.value("from-snapshot", valueName: "DIR", help: "Go on from this snapshot")
    private static let writeSnapshot = Option.value(
        "write-snapshot", valueName: "DIR", help: "Save the verified state here if the audit passes")
    private static let despiteFindings = Option.flag(
        "despite-findings", help: "Write the snapshot even if it does not; later audits say so")
    private static let report = Option.value(
        "report", valueName: "FILE", help: "Also write the results as one HTML page")
    private static let crypto = Option.crypto(default: .openssl)

    static let command = Command(
        name: "audit", summary: "Replay the jobs, and compare with the recorded verdicts",
        details: """
            Writes nothing to Kafka and joins no group, so it is safe beside live workers. Its state is in a temporary \
            store under TMPDIR. The exit status is 1 unless every job is matched or pending and no verdict is extra.
            """,
        example: """
            attestmill audit -b kafka:9092 --report audit.html
            attestmill audit -b kafka:9092 --from-snapshot snapshot --write-snapshot snapshot
            attestmill audit --from-archive /srv/archive --policy stricter.json --since 2026-03-01
            attestmill audit --from-archive /srv/archive --extends last.checkpoint --signer "$VERIFIER_KEY"
            """,
        options: [
            json, report, whatIf, partition, since, until, key, id, subject, .fromArchive, andBroker, signer, extends,
            maxSkew, fromSnapshot, writeSnapshot, despiteFindings, crypto, .partitionThreads,
        ] + Option.kafka, run: run)

    private static func run(_ arguments: Arguments) throws -> ExitStatus {
        try refuseConflicts(in: arguments)
        var scope = try scope(of: arguments)
        let crypto: CryptoChoice = try arguments.choice(crypto)
        let threads = try arguments.partitionThreads
        let policy = try arguments.optionalText(whatIf).map(PolicyFile.load)
        let skewMax = try arguments.optionalDuration(maxSkew)
        let verifier = try arguments.optionalVerifierKey(signer)
        let earlier = try arguments.optionalText(extends).map(readCheckpoint)
        let start = try arguments.optionalText(fromSnapshot).map(Snapshot.init)
        let archive = try arguments.optionalArchive()
        // Fail now rather than after hours of replay.
        if let path = arguments.optionalText(report) { try requireWritable(report: path) }
        let history = try history(of: arguments, archive: archive)
        scope.partitions = try partitions(of: arguments, among: history.partitions)

        let printer = Printer(isJSON: arguments.has(json))
        var audit = Audit(of: history)
        audit.scope = scope
        audit.start = start
        audit.whatIf = policy
        audit.skewMax = skewMax
        if let archive, let verifier {
            audit.signature = try ArchiveSignature(
                of: archive, by: verifier, extending: earlier, after: start, threads: threads)
        }
        audit.crypto = crypto
        audit.threads = threads
        audit.onFinding = { try printer.print($0) }
        audit.onEvent = { try printer.print($0) }
        audit.gathersStatistics = arguments.has(report)
        audit.showsProgress = !(arguments.has(json) && File.standardOutput.isTerminal)
        audit.snapshotWriter = try arguments.optionalText(writeSnapshot).map {
            try SnapshotWriter(at: $0, of: history, after: start)
        }

        var results = try audit.run()
        results.archiveDigest = archive?.digest
        // Print the results even if the snapshot cannot be written.
        let written = Result { try commit(audit.snapshotWriter, after: results, arguments) }
        results.writtenSnapshot = try? written.get()
        try printer.print(results)
        if let path = arguments.optionalText(report) {
            try writeAtomically(Report(results, version: arguments.programVersion, writtenAt: .now).html, to: path)
        }
        _ = try written.get()
        return results.conclusion == .passed ? .ok : .finding
    }

    private static func commit(_ writer: SnapshotWriter?, after results: Results, _ arguments: Arguments) throws
        -> Digest?
    {
        guard let writer else { return nil }
        guard results.conclusion == .passed || arguments.has(despiteFindings) else {
            Logger.standard.warning("no snapshot was written, since the audit did not pass; see --despite-findings")
            return nil
        }
        return try writer.commit()
    }

    private static func refuseConflicts(in arguments: Arguments) throws(Failure) {
        let needs: [(Option, Option)] = [
            (andBroker, .fromArchive), (signer, .fromArchive), (extends, signer), (despiteFindings, writeSnapshot),
        ]
        for (option, needed) in needs where arguments.has(option) && !arguments.has(needed) {
            throw Failure(.usage, "\(option.spelling) goes with \(needed.spelling)")
        }
        for option in [whatIf, partition, since, until, key, id, subject]
        where arguments.has(option) && arguments.has(writeSnapshot) {
            throw Failure(
                .usage, "a snapshot vouches for all that really happened, so it cannot go with \(option.spelling)")
        }
    }

    private static func history(of arguments: Arguments, archive: Archive?) throws -> any History {
        guard let archive else { return try BrokerHistory(Connection(arguments)) }
        if arguments.has(andBroker) { return try JoinedHistory(archive, then: BrokerHistory(Connection(arguments))) }
        try arguments.requireNamespace(of: archive)
        return archive
    }

    private static func scope(of arguments: Arguments) throws(Failure) -> Scope {
        var scope = Scope()
        (scope.since, scope.until) = try arguments.period(from: since, upTo: until)
        scope.key = try arguments.optionalKeyID(key)
        scope.id = arguments.optionalText(id).map { ExactString($0) }
        scope.subject = arguments.optionalText(subject).map { ExactString($0) }
        return scope
    }

    private static func partitions(of arguments: Arguments, among count: Int32) throws(Failure) -> [Int32]? {
        guard arguments.has(partition) else { return nil }
        var chosen = Set<Int32>()
        for text in arguments.texts(partition).flatMap({ $0.split(separator: ",", omittingEmptySubsequences: false) }) {
            let ends = text.split(separator: "-", omittingEmptySubsequences: false).map {
                Int32($0.filter { $0 != " " })
            }
            guard ends.count <= 2, let first = ends[0], let last = ends[ends.count - 1], first <= last, last < count
            else {
                throw Failure(
                    .usage, "--partition takes numbers or ranges from 0 to \(count - 1), not \(quoted(String(text)))")
            }
            chosen.formUnion(first...last)
        }
        return chosen.sorted()
    }
}
