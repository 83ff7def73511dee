import MillCrypto
import MillEncoding
import MillEngine
import MillHTTP
import MillKafka
import MillNamespace
import MillSystem

/// A member of the pool. Its main thread holds the group's assignment and distributes the partitions among the worker
/// threads.
package final class Worker {
    package struct Options {
        let threads: Int
        let checkpointInterval: Duration
        let trustsOtherClusters: Bool
        let crypto: CryptoChoice

        package init(threads: Int, checkpointInterval: Duration, trustsOtherClusters: Bool, crypto: CryptoChoice) {
            self.threads = threads
            self.checkpointInterval = checkpointInterval
            self.trustsOtherClusters = trustsOtherClusters
            self.crypto = crypto
        }
    }

    /// For the last checkpoints of a handover. Well inside Kubernetes' 30 s between SIGTERM and SIGKILL.
    private static let handoverTimeMax = Duration.seconds(15)
    /// The same while the broker seems to be out of reach.
    private static let unreachableHandoverTimeMax = Duration.seconds(2)
    /// Longer than it takes to join again after the group's coordinator has failed.
    private static let evictedServiceTimeMax = Duration.seconds(60)
    private static let commitInterval = Duration.seconds(1)
    private static let cleanupInterval = Duration.seconds(600)

    let workerStatus: WorkerStatus
    private let connection: Connection
    private let admin: Admin
    private let stores: StoreDirectory
    private let options: Options
    private var workerThreads: [(mailbox: Mailbox<WorkerThread.Message>, thread: Thread)] = []
    private var threadAssignment = ThreadAssignment<Int32>(threads: 0)
    private var partitionsAtStart: Int32 = 0
    private var committed: [Int32: Int64] = [:]
    /// Set while it goes on serving partitions that the group no longer counts as its own.
    private var evictedServiceDeadline: Deadline?
    /// Runs from the first time that a handover sees the stop signal, so that two in a row share it.
    private lazy var lastHandoverDeadline = Deadline(after: Self.handoverTimeMax)

    package init(_ connection: Connection, storeDirectory: String, options: Options, version: String) throws {
        self.connection = connection
        stores = try StoreDirectory(at: storeDirectory)
        self.options = options
        admin = try connection.admin()
        let build = WorkerStatus.Build(version: version, crypto: SignatureVerifier(options.crypto).pathName)
        workerStatus = WorkerStatus(build, replies: ReplySender(connection), commandOptions: connection.commandOptions)
        StopSignal.install(notifying: workerStatus.wakeup)
        Logger.standard.info(
            "starting",
            [
                "version": version, "namespace": connection.namespace, "crypto": build.crypto,
                "threads": options.threads,
                "librdkafka": Librdkafka.version,
            ])
    }

    /// Returns after a stop signal, and throws what made it stop otherwise.
    package func run(probeAddress: String?) throws {
        let probes = try probeAddress.map { try ProbeServer(address: $0, reading: workerStatus) }
        defer { withExtendedLifetime(probes) {} }
        let topicMonitor = TopicMonitor(
            connection: connection, admin: admin, workerStatus: workerStatus,
            checkpointInterval: options.checkpointInterval)
        guard let topics = try topicMonitor.awaitTopics() else { return }
        partitionsAtStart = topics.partitions
        let member = try connection.groupMember(group: connection.namespace.workerGroup)
        member.wake(workerStatus.wakeup.descriptor)
        startThreads(for: topics)
        topicMonitor.start(telling: workerThreads.map(\.mailbox), of: topics)

        do { try serve(as: member) } catch { workerStatus.fail(error) }
        handOver(threadAssignment.pieces)
        commitOffsets(to: member)
        member.close(timeout: .seconds(5))
        for workerThread in workerThreads { workerThread.mailbox.post(.finish) }
        workerStatus.replies.close()
        for workerThread in workerThreads { workerThread.thread.join() }
        if let failure = workerStatus.failure { throw failure }
        Logger.standard.info("stopped")
    }

    private func serve(as member: GroupMember) throws {
        var committedAt = ContinuousClock.now
        var cleanedUpAt: ContinuousClock.Instant?
        while !StopSignal.isRaised {
            do {
                try member.poll(assigned: { take($0, as: member) }, revoked: revoke)
            } catch {
                throw connection.failure(to: "stay in the group", error, of: member)
            }
            if evictedServiceDeadline?.hasPassed == true { abandonLostPartitions() }
            evenOutThreads()
            workerStatus.noteHeartbeat(hasJoined: member.hasJoined)
            if committedAt.duration(to: .now) >= Self.commitInterval {
                commitOffsets(to: member)
                committedAt = .now
            }
            // Not before the first assignment, which may bring an old store back into use.
            if member.hasJoined, cleanedUpAt.map({ $0.duration(to: .now) >= Self.cleanupInterval }) ?? true {
                try stores.removeUnused(at: .now, except: Set(threadAssignment.pieces))
                try stores.removeSetAside(at: .now)
                cleanedUpAt = .now
            }
            _ = workerStatus.wakeup.wait(.milliseconds(500))
        }
    }

    private func startThreads(for topics: TopicMonitor.Topics) {
        var settings = Engine.Settings(namespace: connection.namespace, clusterID: topics.clusterID)
        settings.checkpointInterval = options.checkpointInterval
        settings.trustsOtherClusters = options.trustsOtherClusters
        settings.crypto = options.crypto
        let count = min(options.threads, Int(topics.partitions))
        threadAssignment = ThreadAssignment(threads: count)
        let configuration = WorkerThread.Configuration(
            connection: connection, admin: admin, threadCount: count, settings: settings,
            brokerCount: topics.brokerCount, partitions: topics.partitions,
            receiptPartitions: topics.receiptPartitions, stores: stores, workerStatus: workerStatus)
        workerThreads = (0..<count).map { number in
            let mailbox = Mailbox<WorkerThread.Message>()
            let thread = Thread.spawn("worker-\(number)") {
                do { try WorkerThread(number, configuration: configuration, mailbox: mailbox).run() } catch {
                    configuration.workerStatus.fail(error)
                }
                configuration.workerStatus.noteEnded(threadNumber: number)
            }
            return (mailbox, thread)
        }
    }

    private func take(_ partitions: [Int32], as member: GroupMember) {
        abandonLostPartitions()
        // Keys are routed by the partition count at the start. If that changes, the topic monitor stops the old
        // partitions, and a new one has no keys.
        let taken = partitions.filter { $0 < partitionsAtStart && threadAssignment.thread(of: $0) == nil }
        guard !taken.isEmpty else { return }
        Logger.standard.info("took partitions", ["partitions": Self.list(taken), "member_id": member.memberID])
        assignToThreads(taken)
    }

    /// When the coordinator's broker dies, every worker's session ends at once, and nobody is given their partitions
    /// for many seconds. A second owner is always safe, so an evicted worker keeps serving until it has joined again.
    private func revoke(_ partitions: [Int32], isLost: Bool) {
        guard isLost else { return handOver(partitions) }
        Logger.standard.warning("out of the group; serving on until it has joined again")
        evictedServiceDeadline = Deadline(after: Self.evictedServiceTimeMax)
    }

    /// Drops the partitions that were served after an eviction. Even those that are assigned again need a restore,
    /// since another worker may have owned them meanwhile.
    private func abandonLostPartitions() {
        guard evictedServiceDeadline.take() != nil, case let lost = threadAssignment.pieces, !lost.isEmpty else {
            return
        }
        takeFromThreads(lost, withCheckpoint: false)
        Logger.standard.info("lost partitions", ["partitions": Self.list(lost)])
    }

    private func handOver(_ partitions: [Int32]) {
        let held = partitions.filter { threadAssignment.thread(of: $0) != nil }
        guard !held.isEmpty else { return }
        takeFromThreads(held, withCheckpoint: true)
        Logger.standard.info("handed partitions over", ["partitions": Self.list(held)])
    }

    /// Moves partitions between threads. The group may revoke all of one thread's partitions and none of another's,
    /// which would leave a core idle.
    private func evenOutThreads() {
        let surplus = threadAssignment.surplus
        guard !surplus.isEmpty, !StopSignal.isRaised else { return }
        takeFromThreads(surplus, withCheckpoint: true)
        assignToThreads(surplus)
        Logger.standard.info("moved partitions to other threads", ["partitions": Self.list(surplus)])
    }

    private func assignToThreads(_ partitions: [Int32]) {
        for partition in partitions {
            let threadNumber = threadAssignment.add(partition)
            workerStatus.noteAssigned(partition, to: threadNumber)
            workerThreads[threadNumber].mailbox.post(.assign(partition))
        }
    }

    /// Returns when their stores are closed, which they must be before a partition can go to another thread.
    private func takeFromThreads(_ partitions: [Int32], withCheckpoint: Bool) {
        let held = partitions.compactMap { partition in
            threadAssignment.remove(partition).map { (partition, workerThreads[$0].mailbox) }
        }
        if withCheckpoint {
            for (partition, mailbox) in held { mailbox.post(.release(partition)) }
            if !awaitCheckpoints(of: partitions) {
                Logger.standard.warning("no last checkpoint in time; the next owner will decide the newest jobs again")
            }
        }
        for (partition, mailbox) in held { mailbox.post(.abandon(partition)) }
        while !workerStatus.awaitRelease(of: partitions, timeout: .seconds(1)) {}
        for partition in partitions { committed[partition] = nil }
    }

    /// False if it gave up.
    private func awaitCheckpoints(of partitions: [Int32]) -> Bool {
        let started = ContinuousClock.now
        while !workerStatus.awaitRelease(of: partitions, timeout: .milliseconds(250)) {
            let limit =
                workerStatus.snapshot.isReachable == true ? Self.handoverTimeMax : Self.unreachableHandoverTimeMax
            if started.duration(to: .now) > limit || StopSignal.isRaised && lastHandoverDeadline.hasPassed {
                return false
            }
        }
        return true
    }

    /// Commits offsets, only for lag tools and autoscalers: a partition resumes from its checkpoint.
    private func commitOffsets(to member: GroupMember) {
        let advanced = workerStatus.acknowledgedOffsets.filter { member.assignment.contains($0) && committed[$0] != $1 }
        member.commit(advanced)
        committed.merge(advanced) { $1 }
    }

    private static func list(_ partitions: [Int32]) -> String {
        partitions.sorted().map(String.init).joined(separator: ",")
    }
}
