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

    /// While silent, those that have not been seen. While answering, the newest that it has written.
    private var verdicts = Backlog<HeldVerdict>()
    /// A verdict does not show that its receipt was written, so these stay until a checkpoint covers them.
    private var receipts = Backlog<HeldReceipt>()
    private var early = EarlyVerdicts()

    /// Whether it has read every verdict since one that agreed with its own. Until then a held verdict may be older
    /// than any that it has read.
    private var isInStep = false
    private var hasReadVerdicts = false
    private var isAtEndOfVerdicts = false
    /// When it last read a verdict that was no old copy.
    private var lastVerdictAt = Duration.zero
    /// The time for which it has been running. Its own stalls are left out, since they say nothing of the owner.
    private var clock = Duration.zero
    private var lastTurnAt: Duration?

    private let takeoverTime: Duration
    private let partitionState: PartitionState
    private let acks: AckTracker
    private let report: (PartitionEvent) -> Void

    init(
        takeoverTime: Duration, over partitionState: PartitionState, acks: AckTracker,
        report: @escaping (PartitionEvent) -> Void
    ) {
        self.takeoverTime = takeoverTime
        self.partitionState = partitionState
        self.acks = acks
        self.report = report
        answeredOffset = partitionState.nextOffset
    }

    /// What it keeps while it answers is bounded by time instead.
    var unwrittenBytes: Int { isAnswering ? 0 : verdicts.byteCount + receipts.byteCount }

    // MARK: Its own decisions

    func answer(_ job: RecordBatch.Record, with decision: Decision) {
        let verdict = HeldVerdict(decision.verdict, answering: job)
        verdicts.append(verdict)
        if let entry = early.take(job: job.offset) {
            // Another worker was quicker, so there is no need to wait for a second copy.
            if isAnswering { fallSilent(holding: verdict) }
            if clock - entry.readAt <= takeoverTime { hasCaughtUp = true }
            match(entry.verdict, at: verdicts.elements.endIndex - 1)
        }
        if isAnswering {
            acks.answer(job, with: decision)
        } else if let change = decision.receipt {
            receipts.append(HeldReceipt(offset: job.offset, change: change))
        }
    }

    /// A verdict that has long waited for a job which the topic does not have is no worker's.
    func reachEndOfJobs() {
        hasCaughtUp = true
        early.removeAll(readBefore: clock - takeoverTime)
    }

    func noteCheckpoint(at offset: Int64) {
        receipts.removeFirst { $0.offset < offset }
        if !isAnswering { verdicts.removeFirst { $0.offset < offset } }
    }

    // MARK: The verdicts topic

    func startReading() { acks.io.startNearEnd(.verdicts, acks.partition) }

    func read(_ record: LogRecord, earlyBytesMax: Int) {
        hasReadVerdicts = true
        isAtEndOfVerdicts = false
        guard let recorded = RecordedVerdict(record) else { return }
        if let index = verdicts.index(ofJob: recorded.job) {
            lastVerdictAt = clock
            hasCaughtUp = true
            match(recorded, at: index)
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

    /// A copy that differs counts as seen all the same. The fault may be this standby's, and a second, different
    /// verdict could be a wrong `accepted`.
    private func match(_ recorded: RecordedVerdict, at index: Int) {
        let differences = verdicts.elements[index].differences(from: recorded)
        if let differences { report(.diverged(acks.partition, offset: recorded.job, members: differences)) }
        if isAnswering {
            verdicts.update(at: index) { $0.copiesSeen += 1 }
            if verdicts.elements[index].copiesSeen > 1 { fallSilent(holding: nil) }
        } else {
            verdicts.remove(at: index)
        }
        guard differences == nil, !exchange(&isInStep, with: true), !isAnswering else { return }
        // First copies are in the order of their jobs, so the earlier ones lie before the place where it began to read.
        verdicts.removeFirst { $0.offset < recorded.job }
    }

    // MARK: Taking over and falling silent

    /// `isOutOfMemory` says that it is given no more jobs for now. Returns whether it took over.
    func advance(to now: Duration, isOutOfMemory: Bool) -> Bool {
        clock += min(now - (exchange(&lastTurnAt, with: now) ?? now), takeoverTime / 4)
        for index in verdicts.elements.indices.reversed() {
            guard verdicts.elements[index].heldSince == nil else { break }
            verdicts.update(at: index) { $0.heldSince = clock }
        }
        if isAnswering {
            // A restoring owner's copies of older verdicts do not show that it keeps up.
            let newest = verdicts.elements.last?.offset
            verdicts.removeFirst { [clock] in $0.offset != newest && clock - $0.heldSince! > takeoverTime / 2 }
            return false
        }
        if acks.isAcknowledged { answeredOffset = verdicts.elements.first?.offset ?? partitionState.nextOffset }
        guard isAtEndOfVerdicts, isVerdictLate(isOutOfMemory: isOutOfMemory) else { return false }
        takeOver()
        return true
    }

    private func isVerdictLate(isOutOfMemory: Bool) -> Bool {
        let isTopicQuiet = clock - lastVerdictAt >= takeoverTime
        if let since = verdicts.elements.first?.heldSince, clock - since >= takeoverTime {
            return isInStep || isTopicQuiet
        }
        // It cannot see the next job go unanswered, and with a dead owner only its own checkpoint makes room.
        return isOutOfMemory && isTopicQuiet && (unwrittenBytes > 0 || partitionState.dirtyCount > 0)
    }

    private func takeOver() {
        isAnswering = true
        report(.tookOver(acks.partition, from: verdicts.elements.first?.offset ?? partitionState.nextOffset))
        for verdict in verdicts.elements { acks.write(verdict) }
        for receipt in exchange(&receipts, with: Backlog()).elements { acks.write(receipt.change) }
        acks.closeBatch(at: partitionState.nextOffset)
    }

    /// All that it has decided before `unwritten` is with the producer already.
    private func fallSilent(holding unwritten: HeldVerdict?) {
        isAnswering = false
        verdicts = Backlog()
        if let unwritten { verdicts.append(unwritten) }
        acks.closeBatch(at: unwritten?.offset ?? partitionState.nextOffset)
        report(.fellSilent(acks.partition))
    }
}
