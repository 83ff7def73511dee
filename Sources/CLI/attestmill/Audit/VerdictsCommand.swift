import MillAudit
import MillCommand
import MillEncoding
import MillMessages
import MillNamespace
import MillSystem

enum VerdictsCommand {
    private static let subject = Option.filter("subject", valueName: "NAME", help: "Only this account's")
    private static let key = Option.filter("key", valueName: "KEY_ID", help: "Only this key's")
    private static let id = Option.filter("id", valueName: "ID", help: "Only those of jobs with this id")
    private static let outcome = Option.filter(
        "outcome", valueName: Outcome.allCases.map(\.rawValue).joined(separator: "|"), help: "Only this outcome")
    private static let reason = Option.filter("reason", valueName: "REASON", help: "Only this reason")
    private static let flag = Option.filter("flag", valueName: "FLAG", help: "Only accepted proofs with this flag")
    private static let appID = Option.filter("app-id", valueName: "ID", help: "Only this app's")
    private static let since = Option.filter(
        "since", valueName: "TIME", help: "Only those written from then on: RFC 3339, a date in UTC, or an age")
    private static let until = Option.filter("until", valueName: "TIME", help: "Only those written before then")
    private static let follow = Option.flag("follow", short: "f", help: "Go on with new verdicts until interrupted")

    static let command = Command(
        name: "verdicts", summary: "Print the verdicts that match, as JSON Lines",
        details: """
            Prints each once, as it was written, and each partition's in order. Writes nothing to Kafka and joins no \
            group. Without --since it starts at the oldest verdict, also with --follow.
            """,
        example: """
            attestmill verdicts -b kafka:9092 --subject user-1842 --since 1h
            attestmill verdicts -b kafka:9092 --outcome rejected --since 1m --follow
            attestmill verdicts --from-archive /srv/archive > verdicts.jsonl
            """,
        options: [
            subject, key, id, outcome, reason, flag, appID, since, until, follow, .fromArchive, .partitionThreads,
        ]
            + Option.kafka, run: run)

    private static func run(_ arguments: Arguments) throws -> ExitStatus {
        for option in [until, .fromArchive] where arguments.has(option) && arguments.has(follow) {
            throw Failure(.usage, "--follow has no end, so it cannot go with \(option.spelling)")
        }
        let search = VerdictSearch(for: try filter(of: arguments))
        let threads = try arguments.partitionThreads
        let output = SharedOutput()
        if let archive = try arguments.optionalArchive() {
            try arguments.requireNamespace(of: archive)
            let cut = (0..<archive.partitions).filter { archive.span(of: .verdicts, in: $0).lowerBound > 0 }
            if !cut.isEmpty {
                Logger.standard.warning(
                    "the archive lacks a segment, so all before that is left out", ["in": listed(cut)])
            }
            try search.run(over: archive, threads: threads, writing: output.write)
            return .ok
        }
        let broker = try BrokerHistory(Connection(arguments))
        let starts = try search.seek(in: broker)
        if arguments.has(follow) {
            StopSignal.install()
            try search.follow(broker, from: starts, writing: output.write)
        } else {
            try search.run(over: broker, from: starts, threads: threads, writing: output.write)
        }
        return .ok
    }

    private static func filter(of arguments: Arguments) throws(Failure) -> VerdictFilter {
        var filter = VerdictFilter()
        filter.subject = arguments.optionalText(subject)
        filter.keyID = try arguments.optionalKeyID(key)
        filter.id = arguments.optionalText(id)
        filter.outcome = try arguments.optionalChoice(outcome)
        filter.reason = try word(of: reason, in: arguments)
        filter.flag = try word(of: flag, in: arguments)
        filter.appID = arguments.optionalText(appID)
        (filter.since, filter.until) = try arguments.period(from: since, upTo: until)
        return filter
    }

    /// One of too many choices to list. A misspelt one would match nothing, and look like good news.
    private static func word<Word: CaseIterable & RawRepresentable<String>>(
        of option: Option, in arguments: Arguments
    ) throws(Failure) -> Word? {
        let nearest = arguments.optionalText(option).flatMap {
            nearestName(to: $0, among: Word.allCases.map(\.rawValue))
        }
        let expected = "a verdict's \(option.name)" + (nearest.map { ", such as \($0)" } ?? "")
        return try arguments.optionalValue(option, expected: expected, Word.init(rawValue:))
    }
}
