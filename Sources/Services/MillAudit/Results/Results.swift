import MillCrypto
import MillEncoding
import MillRules
import MillSystem

/// All that an audit has found out.
package struct Results: Sendable {
    package struct Part: Sendable {
        package let partition: Int32
        var counts = AuditCounts()
        package internal(set) var notes: [Note] = []
        var position = AuditPosition()
        /// The offsets of the jobs that were read, except pending ones.
        var offsets: Range<Int64> = 0..<0
        /// The timestamp of the first pending job.
        var pendingSince: Instant?
        var findings: [Finding] = []
        var policies: [PolicyUse] = []
        var changes = Changes()
        var refusedImports = RefusedImports()
        var statistics = Statistics()
        var accepted = AcceptedProofs()
        var timeline = Timeline()
        var cryptoPath = ""
    }

    package enum Conclusion: String, Sendable {
        case passed
        /// Something recorded is wrong or, under another policy, would have been otherwise.
        case failed
        /// Nothing was found wrong, but not all could be checked.
        case incomplete
    }

    /// How many findings are kept for display. The JSON output has them all.
    static let findingsKept = 100

    package let parts: [Part]
    package private(set) var counts = AuditCounts()
    private(set) var changes = Changes()
    private(set) var statistics = Statistics()
    package private(set) var accepted = AcceptedProofs()
    private(set) var timeline = Timeline()
    private(set) var refusedImports = RefusedImports()
    let audit: Audit
    let elapsed: Duration
    /// These two are for the command to fill in.
    package var archiveDigest: Digest?
    package var writtenSnapshot: Digest?

    init(of audit: Audit, parts: [Part], elapsed: Duration) {
        self.audit = audit
        self.parts = parts
        self.elapsed = elapsed
        for part in parts {
            counts.add(part.counts)
            accepted.add(part.accepted)
            timeline.add(part.timeline)
            changes.add(part.changes)
            refusedImports.add(part.refusedImports)
            statistics.add(part.statistics)
        }
    }

    package var conclusion: Conclusion {
        guard counts.findings == 0, audit.signature?.fault == nil else { return .failed }
        guard !foundNoJob, !hasUnexplainedLeaves else { return .incomplete }
        // Whatever the scope: a job that was skipped or deleted may have been the revocation of any key.
        let hasSkipped = parts.contains { $0.notes.contains { if case .skipped = $0 { true } else { false } } }
        return counts.unverifiable > 0 || counts.deleted > 0 || hasSkipped ? .incomplete : .passed
    }

    var foundNoJob: Bool { counts.jobs == 0 && !audit.scope.texts.isEmpty }

    /// Leaves without records could be any forgery. Only an earlier signed audit accounts for them.
    private var hasUnexplainedLeaves: Bool { audit.signature?.unauditedLeaves ?? 0 > 0 }

    /// The first ones, by partition and offset.
    var findings: [Finding] { Array(parts.lazy.flatMap(\.findings).prefix(Self.findingsKept)) }

    /// The time of the oldest pending job. Jobs whose verdicts were truncated from the end of a partition look pending
    /// too, and only their age tells them apart.
    package var pendingSince: Instant? { parts.compactMap(\.pendingSince).min() }

    /// The SHA-256 of the partitions' jobs digests, in order.
    package var jobsDigest: Digest { SHA256.hash(parts.flatMap(\.position.jobsDigest.bytes)[...]) }
}
