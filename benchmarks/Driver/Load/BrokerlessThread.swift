import MillCommand
import MillCrypto
import MillEncoding
import MillEngine
import MillFixtures
import MillMessages
import MillRules
import MillStorage
import MillSystem

/// One thread of a worker, with its engine, stores and checkpoints, over a log that costs next to nothing.
/// It belongs to one thread at a time.
final class BrokerlessThread: @unchecked Sendable {
    let backlog: Backlog
    var acceptedCount: Int { io.acceptedCount }

    private let io = DiscardingPartitionIO()
    private let wakeup = WakeupEvent()
    private let engine: Engine
    private let threads: StoreThreads
    private var stores: [Int32: DiskStore] = [:]
    private var nextOffsets: [Int64]
    private let started = ContinuousClock.now
    private var timeSkipped = Duration.zero

    init(owning owned: [Int32], among partitions: Int32, crypto: CryptoChoice, in directory: String) throws {
        backlog = try Backlog(at: "\(directory)/jobs-\(owned[0])")
        nextOffsets = Array(repeating: 0, count: Int(partitions))
        var settings = Engine.Settings(namespace: .standard, clusterID: "benchmark")
        settings.crypto = crypto
        engine = Engine(settings, topicPartitions: partitions, io: io) { _ in }
        threads = StoreThreads(notifying: wakeup)
        for partition in owned {
            let store = DiskStore(directory: "\(directory)/\(partition)", identity: "benchmark", threads: threads)
            stores[partition] = store
            engine.assign(partition, store: store)
        }
        while engine.statuses.contains(where: { $0.phase != .serving }) { try step() }
        let policy = FakePolicy().job(partitions: partitions).json
        try engine.receive(
            jobs: RecordBatch(
                owned.map { LogRecord(partition: $0, offset: takeOffset(of: $0), timestamp: .now, value: policy) }))
        try checkpointEverything()
    }

    /// Behind the engine's back, which is much faster than registering them.
    func store(_ keys: PackedKeyRecords, in partition: Int32) throws {
        guard let store = stores[partition], let metadata = try store.metadata() else {
            throw Failure(.software, "partition \(partition) has no checkpoint")
        }
        store.begin(StoreWrite(keys: keys, metadata: metadata))
        while try store.isWriting() { _ = wakeup.wait(.milliseconds(10)) }
    }

    func workOffBacklog() throws {
        var batch = RecordBatch()
        while true {
            guard engine.wantsJobs else {
                try step()
                continue
            }
            try backlog.readBatch(into: &batch, numberedBy: takeOffset)
            guard !batch.isEmpty else { return try checkpointEverything() }
            try engine.receive(jobs: batch)
            try step(hasBacklog: true)
        }
    }

    private func checkpointEverything() throws {
        while engine.statuses.contains(where: { $0.checkpointOffset != nextOffsets[Int($0.partition)] }) {
            // Only while nothing else can happen, or the stores would be scrubbed far more often than a worker's.
            if try !step(), threads.writingSince == nil { timeSkipped += .seconds(1) }
        }
    }

    /// Returns whether anything happened.
    @discardableResult
    private func step(hasBacklog: Bool = false) throws -> Bool {
        let acknowledgedAny = try io.deliver(to: engine)
        let gotFurther = try engine.advance(to: started.duration(to: .now) + timeSkipped, hasBacklog: hasBacklog)
        if !hasBacklog, !acknowledgedAny, !gotFurther { _ = wakeup.wait(.milliseconds(1)) }
        return acknowledgedAny || gotFurther
    }

    private func takeOffset(of partition: Int32) -> Int64 {
        defer { nextOffsets[Int(partition)] += 1 }
        return nextOffsets[Int(partition)]
    }
}

/// Has each record encoded, as a broker would, and then keeps only the last checkpoint, which the engine reads again.
private final class DiscardingPartitionIO: PartitionIO {
    private(set) var acceptedCount = 0
    private var encoded = Bytes()
    private var deliveryTags: [DeliveryTag] = []
    private var stateReaders: [Int32] = []
    private var checkpoints: [Int32: LogRecord] = [:]

    var unacknowledged: Int { deliveryTags.count }

    /// Returns whether there was anything to acknowledge.
    func deliver(to engine: Engine) throws -> Bool {
        for partition in exchange(&stateReaders, with: []) {
            if let checkpoint = checkpoints[partition] { try engine.receive(state: checkpoint) }
            try engine.reachEnd(of: .state, partition, at: checkpoints[partition] == nil ? 0 : 1)
        }
        for deliveryTag in deliveryTags { engine.acknowledge(deliveryTag, at: -1) }
        encoded.removeAll(keepingCapacity: true)
        defer { deliveryTags.removeAll(keepingCapacity: true) }
        return !deliveryTags.isEmpty
    }

    func start(_ stream: Stream, _ partition: Int32, at offset: Int64?) {
        if stream == .state { stateReaders.append(partition) }
    }

    func startNearEnd(_ stream: Stream, _ partition: Int32) {}
    func stop(_ stream: Stream, _ partition: Int32) {}

    func write(_ verdict: Verdict, answering job: RecordBatch.Record, _ deliveryTag: DeliveryTag) {
        if verdict.outcome == .accepted { acceptedCount += 1 }
        encoded.append(atMost: verdict.jsonBytesMax) { verdict.write(with: &$0) }
        deliveryTags.append(deliveryTag)
    }

    func write(_ verdict: HeldVerdict, _ deliveryTag: DeliveryTag) { deliveryTags.append(deliveryTag) }
    func replyAgain(_ verdict: HeldVerdict) {}
    func write(_ receipt: Decision.ReceiptChange, _ deliveryTag: DeliveryTag) { deliveryTags.append(deliveryTag) }

    func write(_ key: StateKey, _ value: ByteSlice?, to partition: Int32, _ deliveryTag: DeliveryTag) {
        encoded.append(atMost: StateKey.bytesMax) { key.write(with: &$0) }
        encoded += value ?? []
        if case .checkpoint = key, let value {
            checkpoints[partition] = LogRecord(
                partition: partition, offset: 0, timestamp: .earliest, key: key.bytes, value: Bytes(value))
        }
        deliveryTags.append(deliveryTag)
    }
}
