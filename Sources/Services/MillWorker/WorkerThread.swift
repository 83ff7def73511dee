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
        case checkpoint(Int32)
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

    /// How long a silent standby lets records gather.
    private static let silentSleepMax = Duration.milliseconds(20)
    /// A thread that has had no idle moment for this long has more work than it can do.
    private static let busyTimeMax = Duration.milliseconds(500)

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
    private var idleAt = Duration.zero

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
        let settings = configuration.settings
        let sleepMax = min(
            Self.tick, settings.checkpointInterval / 4, settings.takeoverTime.map { $0 / 10 } ?? Self.tick)
        while try handleMessages() {
            try io.deliverAcknowledgements(to: engine)
            let hasBacklog = try engine.wantsJobs && io.deliverJobs(to: engine)
            io.flush()
            let hasMoreVerdicts = try io.deliver(.verdicts, to: engine)
            let hasMoreState = try io.deliver(.state, to: engine)
            let now = started.duration(to: .now)
            let madeProgress = try engine.advance(to: now, hasBacklog: hasBacklog)
            io.flush()
            if !events.isEmpty || !releasing.isEmpty || now - publishedAt >= Self.tick { publish(at: now) }
            if hasBacklog || hasMoreVerdicts || hasMoreState || madeProgress { continue }
            idleAt = now
            awaitWork(atMost: sleepMax)
        }
    }

    private func awaitWork(atMost time: Duration) {
        // No job waits for a silent standby, and the larger a batch, the less each job costs.
        if engine.isSilent { return Thread.sleep(for: min(time, Self.silentSleepMax)) }
        // Jobs may have come while the last ones were decided.
        if mailbox.wakeup.wait(.zero) { return }
        io.stopLingering()
        _ = mailbox.wakeup.wait(time)
    }

    /// False once it is told to finish.
    private func handleMessages() throws -> Bool {
        for message in mailbox.take() {
            switch message {
            case .assign(let partition): engine.assign(partition, store: try openStore(of: partition))
            case .checkpoint(let partition): engine.checkpoint(partition)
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
        let events = exchange(&events, with: [])
        for event in events {
            Logger.standard.log(event, stores: configuration.stores, connection: configuration.connection)
            guard case .released(let partition) = event else { continue }
            configuration.stores.markClosed(partition)
            releasing.remove(partition)
        }
        let report = WorkerStatus.ThreadReport(
            verdictCounts: io.verdictCounts, writingSince: storeThreads.writingSince, readError: io.lastReadError,
            isOverloaded: now - idleAt > Self.busyTimeMax)
        configuration.workerStatus.update(
            threadNumber: number, statuses: engine.statuses, events: events, report: report)
    }
}
