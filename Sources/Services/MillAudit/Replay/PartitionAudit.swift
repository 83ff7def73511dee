import MillEncoding
import MillEngine
import MillMessages
import MillRules
import MillStorage
import MillSystem

/// Reads one partition's jobs alongside its verdicts, and gives each job an `AuditStatus`.
final class PartitionAudit {
    /// A job that waits for its batch to fill.
    private struct QueuedJob {
        let job: LogRecord
        let copies: VerdictCopies?
        /// The job has no verdict, but retention may have deleted it.
        let mayHaveLostVerdict: Bool
    }

    private let audit: Audit
    private let pool: PartitionPool
    private let start: AuditPosition
    private let keys: DiskStore
    private let replayer: Replayer
    private let recorded: RecordedVerdicts
    private let recorder: AuditRecorder
    private let osVersions: OSVersions?
    private let filters: (jobs: TextFilter, verdicts: TextFilter)?
    private var reached: AuditPosition
    private var lastJob: LogRecord?
    /// The jobs so far that were due a verdict, pending ones included.
    private var jobsSeen: Int64
    private var batch: [QueuedJob] = []
    private var batchCounter = BatchCounter()
    private var deleted: [Range<Int64>] = []
    /// Nil until they have been looked for: on a broker, when a job is gone or lacks its verdict, or at the end.
    private var gaps: [Gap]?
    /// Whether the state is still known. Once it is not, no later job can be verified.
    private var isReplaying: Bool
    private var metLaterRules = false
    private var scratch = Bytes()

    init(_ partition: Int32, for audit: Audit, pool: PartitionPool) throws {
        let history = audit.history
        let start = audit.startPosition(of: partition)
        if let holder = audit.start?.origin {
            try history.confirm(.jobs, in: partition, reaches: start.nextJob, by: start.lastJob, for: holder)
            try history.confirm(.verdicts, in: partition, reaches: start.nextVerdict, by: nil, for: holder)
        }
        self.audit = audit
        self.pool = pool
        self.start = start
        filters = audit.scope.filters
        reached = start
        jobsSeen = start.jobs
        isReplaying = start.lostAt == nil
        let snapshot = try audit.start?.keys(of: partition)
        keys = try DiskStore.temporary()
        if let snapshot { try keys.write { try snapshot.next(changedBefore: start.nextJob) } }
        replayer = try Replayer(
            over: keys, in: history.namespace, topicPartitions: history.partitions, decider: Decider(audit.crypto),
            tuning: audit.tuning)
        replayer.inForce = snapshot?.policy
        replayer.partitionState.reachEnd(at: start.nextJob)
        osVersions = audit.gathersStatistics ? try OSVersions() : nil
        let recorder = AuditRecorder(partition, for: audit)
        self.recorder = recorder
        recorded = try RecordedVerdicts(
            history, partition: partition, after: start, comparison: audit.comparison, pool: pool
        ) { try recorder.record(extra: $0.value ?? [], at: $0.offset, forJob: nil) }
    }

    private var partition: Int32 { recorder.part.partition }

    func run() throws -> Results.Part {
        if start.unmatched > 0 { recorder.note(.unmatchedEarlier(start.unmatched)) }
        if let offset = start.lostAt { recorder.note(.stateLost(at: offset)) }
        if let policy = replayer.inForce { putInForce(policy, at: nil) }
        if audit.history.hasCheapGapLookup { try lookForGaps() }

        let jobs = try audit.history.cursor(on: .jobs, in: partition, from: start.nextJob)
        var position = start.nextJob
        var firstUnanswered: Int64?
        while let entry = try jobs.next() {
            let offsets = entry.offsets
            if offsets.lowerBound <= recorded.lastAnswered {
                reached.advance(past: entry, scratch: &scratch)
            } else if firstUnanswered == nil {
                firstUnanswered = offsets.lowerBound
            }
            switch entry {
            case .record(let job): try take(job)
            case .lost(let offsets): try skipDeleted(offsets)
            }
            if offsets.upperBound - position >= Decider.batchJobsMax {
                try pool.advance(by: offsets.upperBound - exchange(&position, with: offsets.upperBound))
            }
        }
        try decideBatch()
        while let orphan = try recorded.next(through: .max) { try recordOrphan(orphan) }
        try pool.advance(by: jobs.position - position)
        try noteLostKeys()
        // Past any transaction markers, or retention could later seem to have deleted a job there.
        return try finish(at: firstUnanswered ?? jobs.position)
    }

    private func take(_ job: LogRecord) throws {
        var copies = try recorded.next(through: job.offset)
        while let orphan = copies, orphan.job < job.offset {
            try decideBatch()
            try recordOrphan(orphan)
            copies = try recorded.next(through: job.offset)
        }
        let isDue = job.offset <= recorded.lastAnswered
        if isDue { lastJob = job }
        if isReplaying, gaps != nil || (isDue && copies == nil), let gap = try gap(at: job.offset) {
            try decideBatch()
            recorder.note(.skipped(gap))
            return try recorder.record(job, as: .unverifiable, copies: copies)
        }
        let mayHaveLostVerdict = copies == nil && recorded.mayHaveLostVerdict(ofJobAfter: jobsSeen)
        jobsSeen += 1
        if isDue { reached.jobs = jobsSeen }
        guard isReplaying, isDue else {
            try decideBatch()
            if mayHaveLostVerdict, isReplaying { recorder.note(.verdictsDeleted) }
            return try recorder.record(
                job, as: isReplaying && !mayHaveLostVerdict ? .pending : .unverifiable, copies: copies)
        }
        guard affectsScope(job) else {
            for copy in copies?.distinct ?? []
            where filters?.verdicts.mayMatch(copy.json) != false && recorder.isInScope(copy) {
                try recorder.record(extra: copy.json, at: copy.position, forJob: copy.job)
            }
            return
        }
        batch.append(QueuedJob(job: job, copies: copies, mayHaveLostVerdict: mayHaveLostVerdict))
        batchCounter.add(job)
        if batchCounter.isFull { try decideBatch() }
    }

    private func affectsScope(_ job: LogRecord) -> Bool {
        guard let filter = filters?.jobs else { return true }
        return filter.mayMatch(job.value) && audit.scope.depends(on: ParsedJob(parsing: job.value))
    }

    private func decideBatch() throws {
        batchCounter = BatchCounter()
        var waiting = exchange(&batch, with: [])[...]
        while !waiting.isEmpty, isReplaying {
            do {
                try replayer.decide(waiting.map(\.job)) { job, decision in
                    let decided = waiting.removeFirst()
                    precondition(decided.job.offset == job.offset, "job \(decided.job.offset) was passed over")
                    if let policy = decision.policy { putInForce(policy, at: decision.verdict.time) }
                    try compare(decided, with: decision)
                }
                precondition(waiting.isEmpty, "job \(waiting[waiting.startIndex].job.offset) was passed over")
            } catch StopReason.laterRules where audit.whatIf != nil {
                replayer.partitionState.error = nil
                let replaced = waiting.removeFirst()
                try recorder.record(replaced.job, as: .matched, copies: replaced.copies)
            } catch let stop as StopReason {
                recorder.note(.stopped(stop))
                isReplaying = false
                metLaterRules = true
            }
        }
        for undecided in waiting { try recorder.record(undecided.job, as: .unverifiable, copies: undecided.copies) }
    }

    private func putInForce(_ policy: PolicyInForce, at time: Instant?) {
        if let whatIf = audit.whatIf { replayer.inForce = PolicyInForce(whatIf, partitions: policy.partitions) }
        recorder.record(audit.whatIf ?? policy.policy, since: time)
    }

    private func compare(_ decided: QueuedJob, with decision: Decision) throws {
        let verdict = decision.verdict
        var auditStatus = AuditStatus.matched
        var shown = decided.copies?.first
        if audit.whatIf != nil, verdict.envelope.type == .policy {
            // It has been replaced, so there is nothing to compare.
        } else if let copies = decided.copies {
            if let other = copies.copy(unlike: verdict.json, by: audit.comparison) {
                auditStatus = .differing
                shown = other
            }
        } else {
            auditStatus = decided.mayHaveLostVerdict ? .unverifiable : .missing
            if decided.mayHaveLostVerdict { recorder.note(.verdictsDeleted) }
        }
        let key = try (audit.hasTimeline ? verdict.envelope.keyID : nil).flatMap(replayer.partitionState.key)?.state
        try recorder.record(
            verdict, of: decided.job, as: auditStatus, recorded: shown,
            key: key?.isForgotten(at: verdict.offset) == true ? nil : key,
            osVersion: osVersions?.version(behind: decided.job, verdict, trust: replayer.inForce?.policy.trust))
    }

    /// Handles verdicts for an offset at which no job was read.
    private func recordOrphan(_ orphan: VerdictCopies) throws {
        if orphan.job < start.nextJob {
            guard orphan.positions.upperBound >= start.nextVerdict else { return }
            if orphan.positions.lowerBound < start.nextVerdict { return try recorder.record(late: orphan) }
            if recorded.hasLosses { return recorder.ignore() }
        } else if deleted.contains(where: { $0.contains(orphan.job) }) {
            return recorder.ignore()
        }
        let shown = orphan.distinct.first(where: recorder.isInScope) ?? orphan.first
        try recorder.record(extra: shown.json, at: shown.position, forJob: orphan.job)
    }

    /// Handles jobs that retention deleted. The workers dropped the effects of the jobs in a recorded gap, so a replay
    /// can continue past one exactly as they did.
    private func skipDeleted(_ offsets: Range<Int64>) throws {
        try decideBatch()
        deleted.append(offsets)
        recorder.record(deleted: offsets)
        var next = offsets.lowerBound
        while isReplaying, next < offsets.upperBound, let gap = try gap(at: next) {
            recorder.note(.skipped(gap))
            next = gap.offsets.upperBound
        }
        guard isReplaying, next < offsets.upperBound else { return }
        recorder.note(.jobsDeleted(next..<offsets.upperBound))
        isReplaying = false
        if offsets.lowerBound <= recorded.lastAnswered { reached.lostAt = next }
    }

    private func gap(at offset: Int64) throws -> Gap? {
        if gaps == nil { try lookForGaps() }
        return gaps?.gap(at: offset)
    }

    /// An audit from a snapshot is meant to be short, so it reads the state topic for this only if a verdict differs.
    private func noteLostKeys() throws {
        if gaps == nil, audit.start == nil || recorder.part.counts.findings > 0 { try lookForGaps() }
        for loss in (gaps ?? []).compactMap(KeyLoss.init) { recorder.note(.keysLost(loss)) }
    }

    private func lookForGaps() throws { gaps = try audit.history.gaps(in: partition, after: KnownGaps()).list }

    private func finish(at nextJob: Int64) throws -> Results.Part {
        reached.nextJob = nextJob
        reached.nextVerdict = recorded.end
        reached.lastJob = lastJob.map(RecordFingerprint.init) ?? reached.lastJob
        reached.unmatched += recorder.part.counts.unmatched
        if !metLaterRules, let writer = audit.snapshotWriter {
            try replayer.flush()
            let tree = audit.signature?.tree(of: partition, auditedUpTo: reached)
            try writer.add(keys, under: replayer.inForce, of: partition, at: reached, in: tree)
        }
        var part = recorder.part
        part.offsets = start.nextJob..<nextJob
        part.position = reached
        part.cryptoPath = replayer.decider.pathName
        return part
    }
}
