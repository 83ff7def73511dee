import MillMessages
import MillSystem

/// Counts of the verdicts that one worker thread has written.
struct VerdictCounts: Sendable {
    struct Kind: Hashable {
        var type: JobType?
        var outcome: Outcome
        var reason: Reason?
        /// Only ever an app that a policy has named: text from a job must not become a label.
        var appID: String?
        var flags: FlagSet
    }

    /// A list, because a few kinds make up nearly all verdicts and comparing them is cheaper than hashing.
    private(set) var counts: [(kind: Kind, count: Int)] = []
    private(set) var latency = Histogram(bounds: [
        0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60,
    ])

    mutating func count(_ verdict: Verdict, afterMilliseconds milliseconds: Int64) {
        let kind = Kind(
            type: verdict.envelope.type, outcome: verdict.outcome, reason: verdict.rejection?.reason,
            appID: verdict.appID, flags: verdict.flags)
        count(kind, afterMilliseconds: milliseconds)
    }

    /// For one that a standby has held.
    mutating func count(_ verdict: WrittenVerdict, afterMilliseconds milliseconds: Int64) {
        var flags = FlagSet()
        for name in verdict.members["flags"]?.elements ?? [] {
            if let flag = name.string.flatMap(Flag.init) { flags.insert(flag) }
        }
        let kind = Kind(
            type: verdict["type"].flatMap(JobType.init), outcome: verdict.outcome,
            reason: verdict["reason"].flatMap(Reason.init), appID: verdict["app_id"], flags: flags)
        count(kind, afterMilliseconds: milliseconds)
    }

    private mutating func count(_ kind: consuming Kind, afterMilliseconds milliseconds: Int64) {
        if kind.reason == .unknownApp { kind.appID = nil }
        add(1, of: kind)
        latency.observe(Double(max(0, milliseconds)) / 1000)
    }

    mutating func merge(_ other: VerdictCounts) {
        for (kind, count) in other.counts { add(count, of: kind) }
        latency.merge(other.latency)
    }

    private mutating func add(_ count: Int, of kind: Kind) {
        guard let index = counts.firstIndex(where: { $0.kind == kind }) else { return counts.append((kind, count)) }
        counts[index].count += count
        if index > 0, counts[index].count > counts[index - 1].count { counts.swapAt(index, index - 1) }
    }
}
