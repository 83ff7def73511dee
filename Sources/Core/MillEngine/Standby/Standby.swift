import MillEncoding
import MillMessages
import MillRules

/// Stands between a standby's decisions and its writes. While another worker's verdicts come in time it is silent: it
/// holds its own, and compares them. Once one is late it answers, as an owner does, until another's verdicts keep up.
///
/// When it answers decides only how long jobs wait and how many verdicts are repeated. Safety rests on one thing: it
/// drops nothing unless that is in Kafka or on its way there. docs/guarantees.md gives the argument.
final class Standby {
    private(set) var isAnswering = false
    /// Whether it has been level with the jobs topic, or with another worker's verdicts.
    private(set) var hasCaughtUp = false
    /// Every job below this offset has had its verdict seen or acknowledged.
    private(set) var answeredOffset: Int64

    /// While silent, the verdicts that it has not seen in the topic.
    private var unseen = Backlog<HeldVerdict>()
    /// The last ones that it has seen. An owner can die between writing a verdict and its reply.
    private var lastSeen = Backlog<HeldVerdict>()
    /// While answering, the last ones that it has written. A second copy of one shows that another worker keeps up.
    private var lastWritten = Backlog<HeldVerdict>()
    /// A verdict does not show that its receipt was written, so these stay until a checkpoint covers them.
    private var receipts = Backlog<HeldReceipt>()
    private var early = EarlyVerdicts()

    /// Whether it has read every verdict since one that agreed with its own. Until then an unseen verdict may be older
    /// than any that it has read.
    private var isInStep = false
    private var hasReadVerdicts = false
    private var isAtEndOfVerdicts = false
    private var isAtEndOfJobs = false
    /// When it last read a verdict that was no old copy.
    private var lastVerdictAt = Duration.zero
    /// The newest job that another worker had answered at the takeover. The standby answers up to there, or a receipt
    /// that it has written could stay behind that worker's newer one, or behind its tombstone.
    private var answersThrough: Int64?
    /// The time for which it has been running. Its own stalls are left out, since they say nothing of the owner.
    private var clock = Duration.zero
    private var lastTurnAt: Duration?

    private let takeoverTime: Duration
    /// The most that one turn adds to `clock`.
    private let turnTimeMax: Duration
    /// Another worker keeps up if its copy of a verdict comes within this time.
    private let secondCopyTimeMax: Duration
    private let partitionState: PartitionState
    private let acks: AckTracker
    private let report: (PartitionEvent) -> Void

    init(
        takeoverTime: Duration, over partitionState: PartitionState, acks: AckTracker,
        report: @escaping (PartitionEvent) -> Void
    ) {
        self.takeoverTime = takeoverTime
        turnTimeMax = takeoverTime / 4
        secondCopyTimeMax = takeoverTime / 2
        self.partitionState = partitionState
        self.acks = acks
        self.report = report
        answeredOffset = partitionState.nextOffset
    }

    /// What else it keeps is bounded by time, or by `earlyBytesMax`.
    var unwrittenBytes: Int { unseen.byteCount + receipts.byteCount }

    // MARK: Its own decisions

    func answer(_ job: RecordBatch.Record, with decision: Decision) {
        let verdict = HeldVerdict(decision.verdict, answering: job)
        isAtEndOfJobs = false
        let other = early.take(job: job.offset)
        if isAnswering, other != nil, job.offset > answersThrough ?? -1 { fallSilent(at: job.offset) }
        if isAnswering {
            lastWritten.append(verdict)
            acks.answer(job, with: decision)
        } else {
            unseen.append(verdict)
            if let change = decision.receipt { receipts.append(HeldReceipt(offset: job.offset, change: change)) }
        }
        guard let other else { return }
        if clock - other.readAt <= takeoverTime { hasCaughtUp = true }
        _ = match(other.verdict)
    }

    func reachEndOfJobs() {
        hasCaughtUp = true
        answersThrough = nil
        isAtEndOfJobs = true
    }

    func noteCheckpoint(at offset: Int64) {
        receipts.removeFirst { $0.offset < offset }
        unseen.removeFirst { $0.offset < offset }
    }

    // MARK: The verdicts topic

    func startReading() { acks.io.startNearEnd(.verdicts, acks.partition) }

    func read(_ record: LogRecord, earlyBytesMax: Int) {
        hasReadVerdicts = true
        isAtEndOfVerdicts = false
        guard let recorded = RecordedVerdict(record) else { return }
        if match(recorded) {
            lastVerdictAt = clock
            hasCaughtUp = true
        } else if recorded.job >= partitionState.nextOffset {
            lastVerdictAt = clock
            if early.byteCount >= earlyBytesMax {
                early = EarlyVerdicts()
                isInStep = false
            }
            early.add(recorded, at: clock)
        }
    }

    func reachEndOfVerdicts() { isAtEndOfVerdicts = true }

    /// Retention has overtaken it. If that was so from the start, the topic has only a few records.
    func handleVerdictsOutOfRange() {
        isInStep = false
        isAtEndOfVerdicts = false
        if exchange(&hasReadVerdicts, with: false) { return startReading() }
        acks.io.start(.verdicts, acks.partition, at: nil)
    }

    /// Returns whether it has a verdict of its own for that job. A copy that differs counts as seen all the same: the
    /// fault may be this standby's, and a second, different verdict could be a wrong `accepted`.
    private func match(_ recorded: RecordedVerdict) -> Bool {
        if let index = lastWritten.index(ofJob: recorded.job) {
            if agrees(lastWritten.elements[index], with: recorded) { isInStep = true }
            lastWritten.elements[index].copiesSeen += 1
            if lastWritten.elements[index].copiesSeen > 1, recorded.job >= answersThrough ?? 0 {
                fallSilent(at: partitionState.nextOffset)
            }
            return true
        }
        guard let index = unseen.index(ofJob: recorded.job) else { return false }
        var verdict = unseen.remove(at: index)
        guard agrees(verdict, with: recorded) else { return true }
        // First copies are in the order of their jobs, so the earlier ones lie before the place where it began to read.
        if !isInStep { unseen.removeFirst { $0.offset < recorded.job } }
        isInStep = true
        verdict.heldSince = clock
        if verdict.record.headerCount > 0 { lastSeen.append(verdict) }
        return true
    }

    private func agrees(_ verdict: HeldVerdict, with recorded: RecordedVerdict) -> Bool {
        guard let members = verdict.differences(from: recorded) else { return true }
        report(.diverged(acks.partition, offset: recorded.job, members: members))
        return false
    }

    // MARK: Taking over and falling silent

    /// `mustMakeRoom` says that no jobs are read for lack of memory, of which this partition has the most. Returns
    /// whether it took over.
    func advance(to now: Duration, mustMakeRoom: Bool) -> Bool {
        clock += min(now - (exchange(&lastTurnAt, with: now) ?? now), turnTimeMax)
        unseen.startClocks(at: clock)
        lastWritten.startClocks(at: clock)
        // A restoring owner's copies of older verdicts do not show that it keeps up.
        let newest = lastWritten.elements.last?.offset
        lastWritten.removeFirst { $0.offset != newest && $0.age(at: clock) > secondCopyTimeMax }
        lastSeen.removeFirst { $0.age(at: lastVerdictAt) > takeoverTime }
        // A verdict that has long waited for a job which the topic lacks is no worker's, unless that end is old news.
        if isAtEndOfJobs, early.removeAll(readBefore: clock - takeoverTime) { isInStep = false }
        guard !isAnswering else { return false }

        if acks.isAcknowledged { answeredOffset = unseen.elements.first?.offset ?? partitionState.nextOffset }
        // Without memory it cannot see the next job go unanswered, and a dead owner writes no checkpoint.
        guard isAtEndOfVerdicts, isVerdictLate || mustMakeRoom && areVerdictsQuiet else { return false }
        takeOver()
        return true
    }

    private var areVerdictsQuiet: Bool { clock - lastVerdictAt >= takeoverTime }

    private var isVerdictLate: Bool {
        guard let oldest = unseen.elements.first, oldest.age(at: clock) >= takeoverTime else { return false }
        // Out of step, only a topic that has nothing newer shows that.
        return isInStep || areVerdictsQuiet && early.isEmpty
    }

    private func takeOver() {
        isAnswering = true
        answersThrough = early.newestJob
        report(.tookOver(acks.partition, from: unseen.elements.first?.offset ?? partitionState.nextOffset))
        for verdict in exchange(&lastSeen, with: Backlog()).elements { acks.io.replyAgain(verdict) }
        lastWritten = exchange(&unseen, with: Backlog())
        for verdict in lastWritten.elements { acks.write(verdict) }
        for receipt in exchange(&receipts, with: Backlog()).elements { acks.write(receipt.change) }
        acks.closeBatch(at: partitionState.nextOffset)
    }

    /// All that it has decided below `offset` is with the producer already.
    private func fallSilent(at offset: Int64) {
        isAnswering = false
        lastWritten = Backlog()
        acks.closeBatch(at: offset)
        report(.fellSilent(acks.partition))
    }
}
