import MillEncoding
import MillMessages
import MillRules
import MillSystem

/// One step of a key's timeline: a job, its verdict, and the key's state after it.
package struct KeyEvent: Sendable {
    let partition: Int32
    package let offset: Int64
    let auditStatus: AuditStatus
    package let state: KeyState?
    private let time: Instant
    private let envelope: JobEnvelope
    private let recorded: Bytes?
    /// Nil for a job that was not replayed, after which the state is not known either.
    let replayed: Verdict?
    /// Set in a timeline that can have several keys.
    var showsKey = false

    init(_ replayed: Verdict, auditStatus: AuditStatus, recorded: Bytes?, state: KeyState?) {
        partition = replayed.partition
        offset = replayed.offset
        time = replayed.time
        envelope = replayed.envelope
        self.auditStatus = auditStatus
        self.recorded = recorded
        self.replayed = replayed
        self.state = state
    }

    init(_ job: LogRecord, time: Instant, envelope: JobEnvelope, auditStatus: AuditStatus, recorded: Bytes?) {
        partition = job.partition
        offset = job.offset
        self.time = time
        self.envelope = envelope
        self.auditStatus = auditStatus
        self.recorded = recorded
        replayed = nil
        state = nil
    }

    var json: Bytes {
        var json = JSONObjectWriter()
        json.add("standing", auditStatus.rawValue)
        json.add("partition", partition)
        json.add("offset", offset)
        json.add("time", time)
        json.add("type", envelope.type?.rawValue)
        json.add("id", envelope.id?.string)
        json.add("key_id", base64: envelope.keyID)
        json.add("recorded", verdict: recorded)
        json.add("replayed", verdict: replayed?.json)
        guard hasState else { return json.finish() }
        var after = JSONObjectWriter()
        after.add("status", status)
        after.add("app_id", state?.registration?.appID.string)
        after.add("environment", state?.registration?.environment.rawValue)
        after.add("subject", state?.registration?.subject?.string)
        after.add("counter", state?.registration?.replayWindow.highest)
        after.add("risk_metric", state?.registration?.riskMetric)
        after.add("revoked_at", state?.revokedAt)
        after.add("unused_challenges", unusedChallenges)
        json.add("state", json: after.finish())
        return json.finish()
    }

    /// Enough of a key's ID to tell an account's keys apart.
    private static let keyCharactersShown = 8

    var headings: [String] {
        (showsKey ? ["KEY", "PARTITION"] : []) + ["OFFSET", "TIME", "JOB", "ID", "VERDICT", "AUDIT", "STATE AFTER"]
    }

    /// The verdict is the replayed one where there is one.
    var cells: [String] {
        let verdict =
            replayed.map(OutcomeAndReason.init) ?? recorded.flatMap(JSONValue.init(verdict:)).map(OutcomeAndReason.init)
        let after = [
            status, state?.registration.map { "counter \($0.replayWindow.highest)" },
            state?.registration?.riskMetric.map { "risk \($0)" },
            replayed?.usesThisHour.map { "\(counted($0, "use")) this hour" },
            unusedChallenges.map { counted($0, "unused challenge") },
        ]
        let key = envelope.keyID.map { Base64.encode($0.bytes).prefix(Self.keyCharactersShown) + "…" } ?? ""
        return (showsKey ? [String(key), String(partition)] : []) + [
            String(offset), time.rfc3339, envelope.type?.rawValue ?? "", envelope.id?.string ?? "",
            verdict?.description ?? "",
            auditStatus.rawValue, !hasState ? "" : after.compactMap { $0 }.joined(separator: ", "),
        ]
    }

    var id: ExactString? { envelope.id }

    /// The recorded verdict's, since that is what the backend was told.
    var outcome: String {
        recorded.flatMap(JSONValue.init(verdict:)).map { OutcomeAndReason($0).description } ?? "not answered"
    }

    private var hasState: Bool { replayed != nil && envelope.keyID != nil }

    private var status: String { Verdict.KeyStatus(state?.status ?? .unattested).rawValue }

    private var unusedChallenges: Int64? {
        let count = state?.challenges.count { !$0.isUsed } ?? 0
        return count > 0 ? Int64(count) : nil
    }
}
