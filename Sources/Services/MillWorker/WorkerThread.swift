import MillEncoding
import MillEngine
import MillKafka
import MillNamespace
import MillStorage
import MillSystem

/// One thread's share of the worker's partitions, with its own engine and clients. Worker threads share nothing on the
/// path of a job, which is why they scale.
final class WorkerThread {
    enum Message {
        case assign(Int32)
        case release(Int32)
        case abandon(Int32)
        case topicHas(partitions: Int32)
        case rollStateSegment(Int32)
        case finish
    }

    struct Configuration: Sendable {
        let connection: Connection
        let admin: Admin
        let threadCount: Int
        let settings: Engine.Settings
        let brokerCount: Int
        let partitions: Int32
        let receiptPartitions: Int32
        let stores: StoreDirectory
        let workerStatus: WorkerStatus
    }

    /// The longest time between two updates of `WorkerStatus`, and the longest sleep.
    private static let tick = Duration.milliseconds(250)

    private let number: Int
    private let configuration: Configuration
    private let mailbox: Mailbox<Message>
    private let io: KafkaPartitionIO
    private let storeThreads: StoreThreads
    private var engine: Engine!
    private var events: [PartitionEvent] = []
    private var releasing: Set<Int32> = []
    private let started = ContinuousClock.now
    private var publishedAt = Duration.zero

    init(_ number: Int, configuration: Configuration, mailbox: Mailbox<Message>) throws {
        self.number = number
        self.configuration = configuration
        self.mailbox = mailbox
        io = try KafkaPartitionIO(configuration, wakeup: mailbox.wakeup)
        storeThreads = StoreThreads(notifying: mailbox.wakeup)
        engine = Engine(configuration.settings, topicPartitions: configuration.partitions, io: io) { [unowned self] in
            events.append($0)
        }
    }

    /// Returns when it is told to finish, and throws if the disk fails.
    func run() throws {
        let sleepMax = min(Self.tick, configuration.settings.checkpointInterval / 4)
        while try handleMessages() {
            try io.deliverAcknowledgements(to: engine)
            let hasBacklog = try engine.wantsJobs && io.deliverJobs(to: engine)
            io.flush()
            let hasMoreState = try io.deliverState(to: engine)
            let now = started.duration(to: .now)
            let madeProgress = try engine.advance(to: now, hasBacklog: hasBacklog)
            io.flush()
            if !events.isEmpty || !releasing.isEmpty || now - publishedAt >= Self.tick { publish(at: now) }
            // Jobs may have come while the last ones were decided.
            if hasBacklog || hasMoreState || madeProgress || mailbox.wakeup.wait(.zero) { continue }
            io.stopLingering()
            _ = mailbox.wakeup.wait(sleepMax)
        }
    }

    /// False once it is told to finish.
    private func handleMessages() throws -> Bool {
        for message in mailbox.take() {
            switch message {
            case .assign(let partition): engine.assign(partition, store: try openStore(of: partition))
            case .release(let partition):
                releasing.insert(partition)
                engine.release(partition)
            case .abandon(let partition): engine.abandon(partition)
            case .topicHas(let partitions): try engine.topicHas(partitions: partitions)
            case .rollStateSegment(let partition): engine.rollStateSegment(of: partition)
            case .finish: return false
            }
        }
        return true
    }

    private func openStore(of partition: Int32) throws -> DiskStore {
        try configuration.stores.markOpen(partition)
        return DiskStore(
            directory: configuration.stores.directory(of: partition),
            identity: DiskStore.identity(
                of: partition, in: configuration.settings.namespace, clusterID: configuration.settings.clusterID),
            threads: storeThreads)
    }

    private func publish(at now: Duration) {
        publishedAt = now
        var released: [Int32] = []
        for event in exchange(&events, with: []) {
            switch event {
            case .serving(let partition, let offset):
                Logger.standard.info("serving a partition", ["partition": partition, "from": offset])
            case .rebuilding(let partition, let cause):
                Logger.standard.warning(
                    "rebuilding a store from the state topic", ["partition": partition, "cause": cause])
            case .settingAside(let partition, let cause):
                let old = DiskStore.setAsideDirectory(of: configuration.stores.directory(of: partition))
                Logger.standard.warning(
                    "rebuilding a store from the state topic", ["partition": partition, "cause": cause, "kept_in": old])
            case .stopped(let partition, let stop):
                let cause = stop.message(for: partition, commandOptions: configuration.connection.commandOptions)
                Logger.standard.error("stopped a partition", ["partition": partition, "cause": cause])
            case .released(let partition):
                configuration.stores.markClosed(partition)
                releasing.remove(partition)
                released.append(partition)
            }
        }
        configuration.workerStatus.update(
            threadNumber: number, statuses: engine.statuses, released: released,
            report: WorkerStatus.ThreadReport(
                verdictCounts: io.verdictCounts, writingSince: storeThreads.writingSince, readError: io.lastReadError))
    }
}
