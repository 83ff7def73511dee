import MillEncoding
import MillEngine
import MillMessages

/// One process: the real engine over a log in memory. Dropping it is a kill.
final class Worker {
    let io: MemoryPartitionIO
    /// By partition.
    let stores: [any SimulatedStore]
    private(set) var engine: Engine!
    /// For a test to look at and clear.
    var events: [PartitionEvent] = []
    /// The writes of its replaced producers that may land yet, for a test to take.
    var strays: [[MemoryBroker.Write]] = []
    /// What it tells the engine, whether or not jobs are waiting.
    var hasBacklog = false
    private(set) var owned: Set<Int32> = []
    private var now = Duration.zero
    private let broker: MemoryBroker
    let settings: Engine.Settings

    init(
        _ broker: MemoryBroker, stores: [any SimulatedStore]? = nil,
        settings: Engine.Settings = Engine.Settings(namespace: .standard, clusterID: "here")
    ) {
        (self.broker, self.settings, io) = (broker, settings, MemoryPartitionIO(broker))
        self.stores = stores ?? broker.numbers.map { _ in MemoryStore() }
        engine = Engine(settings, topicPartitions: broker.numbers.upperBound, io: io) { [unowned self] event in
            if case .released(let partition) = event { owned.remove(partition) }
            events.append(event)
        }
    }

    var memoryStores: [MemoryStore] { stores.compactMap { $0 as? MemoryStore } }

    func assign(_ partition: Int32) {
        if owned.insert(partition).inserted { engine.assign(partition, store: stores[Int(partition)]) }
    }

    func status(of partition: Int32 = 0) -> PartitionStatus? { engine.statuses.first { $0.partition == partition } }

    // MARK: Steps, each of which returns whether anything happened

    /// As a worker's consumer does it: one batch from all partitions, and then the ends that were fetched among them.
    func deliverJobs(atMost limit: Int) throws -> Bool {
        guard engine.wantsJobs else { return false }
        var records: [LogRecord] = []
        var others: [(event: MemoryPartitionIO.Event, partition: Int32)] = []
        for _ in 0..<limit {
            for partition in broker.numbers {
                guard let event = io.nextEvent(.jobs, partition) else { continue }
                if case .record(let record) = event {
                    records.append(record)
                } else {
                    others.append((event, partition))
                }
            }
        }
        if !records.isEmpty { try engine.receive(jobs: RecordBatch(records)) }
        for (event, partition) in others { try deliver(event, of: .jobs, partition) }
        return !records.isEmpty || !others.isEmpty
    }

    /// One event of the state or the verdicts.
    func deliver(_ stream: Stream, of partition: Int32) throws -> Bool {
        guard let event = io.nextEvent(stream, partition) else { return false }
        try deliver(event, of: stream, partition)
        return true
    }

    func deliverAnswers() -> Bool {
        let answers = io.takeAnswers()
        for answer in answers {
            switch answer {
            case .landed(let deliveryTag, let offset): engine.acknowledge(deliveryTag, at: offset)
            case .refused(let deliveryTag): engine.refuse(deliveryTag, because: "by the test")
            }
        }
        if io.queues.contains(where: \.isRefused) { replaceProducer() }
        return !answers.isEmpty
    }

    func replaceProducer() {
        strays += io.replaceProducer()
        engine.restartAfterLostWrites()
    }

    @discardableResult
    func advance(by time: Duration = .zero) throws -> Bool {
        now += time
        return try engine.advance(to: now, hasBacklog: hasBacklog)
    }

    /// Takes every step but the landing of writes to these topics, until none is left. No time passes.
    func run(holding held: Set<Namespace.Topic> = [], until isDone: () -> Bool = { false }) throws {
        for _ in 0..<Self.roundsMax {
            if isDone() { return }
            var hasMoved = deliverAnswers()
            for partition in broker.numbers {
                for stream in Stream.allCases where io.fetch(stream, partition, atMost: 100) { hasMoved = true }
                for stream in [Stream.state, .verdicts] {
                    while try deliver(stream, of: partition) { hasMoved = true }
                }
                if stores[Int(partition)].finishWrite() { hasMoved = true }
            }
            for queue in io.queues.indices where !held.contains(io.queues[queue].topic) {
                while io.land(from: queue) { hasMoved = true }
            }
            if try deliverJobs(atMost: 8) { hasMoved = true }
            guard try advance() || hasMoved else { return }
        }
        throw Violation("a worker that is left alone never comes to rest")
    }

    /// Runs, and lets enough time pass for a stopped partition's next try, a takeover and a checkpoint.
    func settle(holding held: Set<Namespace.Topic> = []) throws {
        try pass(.zero, holding: held)
        try pass(settings.tuning.retryPause, holding: held)
        if let takeoverTime = settings.takeoverTime {
            for _ in 0..<4 { try pass(takeoverTime / 4, holding: held) }
        }
        try pass(settings.checkpointInterval * 2, holding: held)
    }

    /// Lets that much time pass, and runs.
    func pass(_ time: Duration, holding held: Set<Namespace.Topic> = []) throws {
        try advance(by: time)
        try run(holding: held)
    }

    private static let roundsMax = 10_000

    private func deliver(_ event: MemoryPartitionIO.Event, of stream: Stream, _ partition: Int32) throws {
        switch event {
        case .record(let record) where stream == .verdicts: engine.receive(verdict: record)
        case .record(let record): try engine.receive(state: record)
        case .end(let offset): try engine.reachEnd(of: stream, partition, at: offset)
        case .outOfRange(let available): try engine.handleOutOfRange(stream, partition, available: available)
        }
    }
}

struct Violation: Error, CustomStringConvertible {
    let description: String

    init(_ description: String) { self.description = description }
}
