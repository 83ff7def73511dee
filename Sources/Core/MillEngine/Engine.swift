import MillCrypto
import MillEncoding
import MillMessages
import MillRules

/// Serves a set of partitions. It has no thread, clock or connection of its own: its owner reports what the broker
/// says and calls `advance`, so a simulator can run it through any schedule. Only a failing disk makes it throw.
package final class Engine {
    package struct Settings: Sendable {
        package var namespace: Namespace
        package var clusterID: String
        /// Whether a checkpoint from another cluster is valid here, because the mirror kept its offsets.
        package var trustsOtherClusters = false
        /// How long a decided job waits for its checkpoint, unless `CheckpointPace` lengthens that for a backlog.
        package var checkpointInterval = Duration.seconds(5)
        /// Set for a standby, which answers only a job that has had no verdict for this long.
        package var takeoverTime: Duration?
        package var crypto = CryptoChoice.auto
        package var tuning = Tuning()
        /// The base of any state topic epoch that this engine starts, as with a partition's first checkpoint.
        package var epochSeed = Checkpoint.randomStateTopicEpoch()

        package init(namespace: Namespace, clusterID: String) {
            self.namespace = namespace
            self.clusterID = clusterID
        }
    }

    let settings: Settings
    let io: any PartitionIO
    let report: (PartitionEvent) -> Void
    private(set) var topicPartitions: Int32
    private(set) var now = Duration.zero
    private(set) var hasBacklog = false
    private let decider: Decider
    /// Indexed by partition number.
    private var slots: [Partition?] = []
    private var owned: [Partition] = []
    /// The partitions of the batch of jobs that is being received.
    private var receiving: [Partition] = []
    private var partitionOfEpoch: [UInt32: Int32] = [:]
    private var lastOwnershipEpoch: UInt32 = 0
    /// Caches the last lookup, since consecutive acknowledgements are usually for one ownership epoch. A stale entry is
    /// safe: nothing reads an old tracker.
    private var lastAcknowledged: AckTracker?

    package init(
        _ settings: Settings, topicPartitions: Int32, io: any PartitionIO, report: @escaping (PartitionEvent) -> Void
    ) {
        self.settings = settings
        self.topicPartitions = topicPartitions
        self.io = io
        self.report = report
        decider = Decider(settings.crypto)
    }

    package var statuses: [PartitionStatus] { owned.map(\.status) }

    /// Whether all of its partitions are silent standbys, so that no job waits for it.
    package var isSilent: Bool { !owned.isEmpty && owned.allSatisfy { $0.serving?.isSilent == true } }

    /// False while the broker or the disk is behind, so that memory stays bounded however long that lasts.
    package var wantsJobs: Bool {
        io.unacknowledged < settings.tuning.unacknowledgedMax && !MemoryBudget.isExhausted(settings.tuning, by: owned)
    }

    // MARK: Ownership

    package func assign(_ number: Int32, store: any Store) {
        precondition(self[number] == nil, "partition \(number) was assigned twice")
        while slots.count <= number { slots.append(nil) }
        let partition = Partition(number, store: store, engine: self)
        slots[Int(number)] = partition
        owned.append(partition)
    }

    /// Checkpoints the partition without waiting, and then reports it `checkpointed`.
    package func checkpoint(_ number: Int32) { self[number]?.requestCheckpoint() }

    /// Checkpoints the partition, and then reports it `released`.
    package func release(_ number: Int32) { self[number]?.release() }

    /// Releases the partition at once, with no checkpoint. The next owner decides the jobs since the last one again.
    package func abandon(_ number: Int32) {
        self[number]?.abandon()
        dropReleased()
    }

    package func topicHas(partitions count: Int32) throws(StoreFault) {
        topicPartitions = count
        for partition in owned { partition.checkPartitionCount() }
    }

    // MARK: What the broker reports

    /// Records of any partitions, each partition's in order.
    package func receive(jobs records: RecordBatch) throws(StoreFault) {
        // Runs of jobs are of one partition, so most need no lookup.
        var current: (number: Int32, serving: ActivePartition?) = (-1, nil)
        func serving(_ number: Int32) -> ActivePartition? {
            if current.number != number { current = (number, self[number]?.serving) }
            return current.serving
        }
        func partitionState(of number: Int32) -> PartitionState? {
            if receiving.last?.number != number, let partition = self[number] { receiving.append(partition) }
            return serving(number)?.partitionState
        }
        decider.decide(records, in: partitionState) { index, decision in
            let job = records[index]
            guard let serving = serving(job.partition) else { return }
            serving.answer(job, with: decision)
            if decision.policy != nil { serving.checkPartitionCount(against: topicPartitions) }
        }
        defer { receiving.removeAll(keepingCapacity: true) }
        for partition in receiving { try partition.finishBatch() }
    }

    package func receive(state record: LogRecord) throws(StoreFault) { try self[record.partition]?.read(state: record) }

    package func receive(verdict record: LogRecord) {
        let share = settings.tuning.standbyBytesMax / max(1, owned.count)
        self[record.partition]?.serving?.standby?.read(record, earlyBytesMax: share)
    }

    /// A moment ago the partition had nothing at or after `offset`, and every record before that has been received.
    /// Later jobs may have been received too.
    package func reachEnd(of stream: Stream, _ number: Int32, at offset: Int64) throws(StoreFault) {
        try self[number]?.reachEnd(of: stream, at: offset)
    }

    /// Reading has stopped, because the next offset is not among those that the partition holds.
    package func handleOutOfRange(_ stream: Stream, _ number: Int32, available: Range<Int64>) throws(StoreFault) {
        try self[number]?.handleOutOfRange(stream, available: available)
    }

    /// Reports a delivered write. `offset` is the record's, or negative if that is not known.
    package func acknowledge(_ deliveryTag: DeliveryTag, at offset: Int64) {
        if lastAcknowledged?.ownershipEpoch != deliveryTag.ownershipEpoch {
            lastAcknowledged = holder(of: deliveryTag)?.acks
        }
        lastAcknowledged?.acknowledge(deliveryTag, at: offset)
    }

    /// Reports a write that the broker refused. The partition restarts from its last checkpoint, after a pause. The
    /// producer's other unacknowledged writes are lost too, so call `restartAfterLostWrites` next.
    package func refuse(_ deliveryTag: DeliveryTag, because cause: String) {
        holder(of: deliveryTag)?.stop(.writeRefused(cause))
    }

    /// Every write that has not been acknowledged is lost, as when the producer has been replaced. The partitions that
    /// had some start again at once from their last checkpoints.
    package func restartAfterLostWrites() {
        for partition in owned where !partition.acks.isAcknowledged { partition.restartAfterLostWrites() }
        dropReleased()
    }

    /// Reports that no write can succeed for now. Every partition stops, and restarts from its last checkpoint after a
    /// pause.
    package func refuseAll(because cause: String) {
        for partition in owned { partition.stop(.writeRefused(cause)) }
    }

    // MARK: Restores and checkpoints

    /// Writes a no-op state record, so that the broker closes the partition's active segment and can compact it. Does
    /// nothing unless the partition is being served and is between checkpoints.
    package func rollStateSegment(of number: Int32) { self[number]?.serving?.rollStateSegment() }

    /// Takes one short step of each restore and checkpoint. Returns false if all of them wait for something else.
    /// `now` counts from any fixed moment, and decides only when to checkpoint and when a standby takes over.
    /// `hasBacklog` says that jobs come faster than they are decided.
    package func advance(to now: Duration, hasBacklog: Bool = false) throws(StoreFault) -> Bool {
        self.now = now
        self.hasBacklog = hasBacklog
        let budget = MemoryBudget(of: settings.tuning, among: owned)
        var madeProgress = false
        for partition in owned {
            guard let standby = partition.serving?.standby else { continue }
            madeProgress =
                standby.advance(to: now, mustMakeRoom: budget.exhaustedBy == partition.number) || madeProgress
        }
        // Verdicts may use `unacknowledgedMax` in-flight writes, and checkpoints as many again, so that verdicts cannot
        // starve checkpoints on a slow broker. Earlier partitions get that quota first, so a few checkpoints finish
        // before the others begin.
        for partition in owned where io.unacknowledged < 2 * settings.tuning.unacknowledgedMax {
            madeProgress = try partition.advance(within: budget) || madeProgress
        }
        dropReleased()
        return madeProgress
    }

    func newAckTracker(for number: Int32) -> AckTracker {
        lastOwnershipEpoch &+= 1
        partitionOfEpoch = partitionOfEpoch.filter { $0.value != number }
        partitionOfEpoch[lastOwnershipEpoch] = number
        return AckTracker(ownershipEpoch: lastOwnershipEpoch, partition: number, io: io)
    }

    private subscript(number: Int32) -> Partition? { slots.indices.contains(Int(number)) ? slots[Int(number)] : nil }

    private func holder(of deliveryTag: DeliveryTag) -> Partition? {
        partitionOfEpoch[deliveryTag.ownershipEpoch].flatMap { self[$0] }
    }

    private func dropReleased() {
        guard owned.contains(where: \.isReleased) else { return }
        let numbers = owned.filter(\.isReleased).map(\.number)
        owned.removeAll(where: \.isReleased)
        for number in numbers {
            slots[Int(number)] = nil
            report(.released(number))
        }
    }
}
