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

    /// A job that was replayed. `key` is the state of its key after it, for a timeline.
    func record(
        _ replayed: Verdict, of job: LogRecord, as auditStatus: AuditStatus, recorded: RecordedVerdict?, key: KeyState?,
        osVersion: String?
    ) throws {
        let isFault = auditStatus == .differing || auditStatus == .missing
        let isChosen = scope.takes(job, time: replayed.time) || isFault && recorded.map(isInScope) == true
        if audit.whatIf != nil, auditStatus == .differing { part.refusedImports.add(replayed, isInScope: isChosen) }
        guard isChosen else {
            if isFault { part.counts.findingsOutside += 1 }
            return
        }
        part.counts.count(auditStatus)
        if audit.gathersStatistics { part.statistics.add(replayed, osVersion: osVersion) }
        if audit.hasTimeline {
            try report(KeyEvent(replayed, auditStatus: auditStatus, recorded: recorded?.json, state: key))
        }
        if replayed.outcome == .accepted { try count(accepted: replayed, of: job) }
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
            scope.takes(job, time: time) || copies?.distinct.contains(where: isInScope) == true
        else { return }
        count(job, as: auditStatus)
        guard audit.hasTimeline else { return }
        try report(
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

    private func count(accepted verdict: Verdict, of job: LogRecord) throws {
        let skew = max(verdict.time - job.timestamp, job.timestamp - verdict.time)
        let isSkewed = skew > audit.skewMax ?? AcceptedProofs.defaultSkewMax
        part.accepted.add(verdict, isSkewed: isSkewed)
        guard isSkewed, audit.skewMax != nil else { return }
        part.counts.skewFindings += 1
        try report(
            Finding(
                kind: .skewed, partition: part.partition, offset: job.offset, replayed: verdict.json,
                timestamp: job.timestamp))
    }

    private func report(_ event: KeyEvent) throws {
        var event = event
        event.showsKey = scope.choosesKeys && scope.key == nil
        part.timeline.add(event)
        try audit.onEvent(event)
    }

    private func report(_ finding: Finding) throws {
        if part.findings.count < Results.findingsKept { part.findings.append(finding) }
        try audit.onFinding(finding)
    }
}
