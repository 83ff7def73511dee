import MillEncoding
import MillMessages
import MillRules

/// Counts the results of one partition's audit that are in scope, and reports each finding as it occurs.
final class AuditRecorder {
    private(set) var part: Results.Part
    private let audit: Audit
    private let scope: Scope

    init(_ partition: Int32, for audit: Audit) {
        part = Results.Part(partition: partition)
        self.audit = audit
        scope = audit.scope
    }

    func isInScope(_ verdict: RecordedVerdict) -> Bool { scope.takes(verdict: verdict.json) }

    /// A job that was replayed. `key` is the state of the scope's key after it.
    func record(
        _ replayed: Verdict, as auditStatus: AuditStatus, recorded: RecordedVerdict?, key: KeyState?, osVersion: String?
    ) throws {
        let isFault = auditStatus == .differing || auditStatus == .missing
        let isChosen =
            scope.takes(time: replayed.time, key: replayed.envelope.keyID) || isFault && recorded.map(isInScope) == true
        if audit.whatIf != nil, auditStatus == .differing { part.refusedImports.add(replayed, isInScope: isChosen) }
        guard isChosen else {
            if isFault { part.counts.findingsOutside += 1 }
            return
        }
        part.counts.count(auditStatus)
        if audit.gathersStatistics { part.statistics.add(replayed, osVersion: osVersion) }
        if scope.key != nil {
            try audit.onEvent(KeyEvent(replayed, auditStatus: auditStatus, recorded: recorded?.json, state: key))
        }
        guard isFault else { return }
        if audit.whatIf != nil, let recorded { part.changes.add(from: recorded.json, to: replayed) }
        try report(
            Finding(
                kind: auditStatus == .differing ? .differing : .missing, partition: part.partition,
                offset: replayed.offset,
                position: recorded?.position, recorded: recorded?.json, replayed: replayed.json))
    }

    /// A job that was not replayed.
    func record(_ job: LogRecord, as auditStatus: AuditStatus, copies: VerdictCopies?) throws {
        guard !scope.takesEveryJob else { return count(job, as: auditStatus) }
        let parsed = ParsedJob(parsing: job.value)
        let time = parsed.receivedAt ?? job.timestamp
        guard
            scope.takes(time: time, key: parsed.envelope.keyID) || copies?.distinct.contains(where: isInScope) == true
        else { return }
        count(job, as: auditStatus)
        guard scope.key != nil else { return }
        try audit.onEvent(
            KeyEvent(
                job, time: time, envelope: parsed.envelope, auditStatus: auditStatus, recorded: copies?.first.json))
    }

    func record(extra verdict: Bytes, at position: Int64, forJob job: Int64?) throws {
        guard scope.takes(verdict: verdict) else {
            part.counts.findingsOutside += 1
            return
        }
        part.counts.extra += 1
        try report(Finding(kind: .extra, partition: part.partition, offset: job, position: position, recorded: verdict))
    }

    /// Copies of a verdict from before and after the snapshot. The earlier one is used as the replayed verdict.
    func record(late copies: VerdictCopies) throws {
        guard let late = copies.mismatch else { return }
        guard copies.distinct.contains(where: isInScope) else {
            part.counts.findingsOutside += 1
            return
        }
        part.counts.count(.differing)
        try report(
            Finding(
                kind: .differing, partition: part.partition, offset: late.job, position: late.position,
                recorded: late.json, replayed: copies.first.json))
    }

    func record(deleted offsets: Range<Int64>) { part.counts.deleted += offsets.upperBound - offsets.lowerBound }

    func record(_ policy: Policy, since time: Instant?) {
        if part.policies.last?.text != policy.text { part.policies.append(PolicyUse(policy, since: time)) }
    }

    /// A verdict whose job is gone.
    func ignore() { part.counts.ignored += 1 }

    func note(_ note: Note) { if !part.notes.contains(note) { part.notes.append(note) } }

    private func count(_ job: LogRecord, as auditStatus: AuditStatus) {
        part.counts.count(auditStatus)
        if auditStatus == .pending, part.pendingSince == nil { part.pendingSince = job.timestamp }
    }

    private func report(_ finding: Finding) throws {
        if part.findings.count < Results.findingsKept { part.findings.append(finding) }
        try audit.onFinding(finding)
    }
}
