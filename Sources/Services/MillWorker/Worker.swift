import MillCrypto
import MillEncoding
import MillEngine
import MillHTTP
import MillKafka
import MillNamespace
import MillSystem

/// A member of the pool, as an owner or a standby. Its main thread holds the group's assignment, and drains the
/// partitions that the group takes away.
package final class Worker {
    package struct Options {
        let threads: Int
        let checkpointInterval: Duration
        /// Set for a standby.
        let takeoverTime: Duration?
        /// The longest that it goes on serving a partition which it has given up.
        let drainTime: Duration
        let trustsOtherClusters: Bool
        let crypto: CryptoChoice

        package init(
            threads: Int, checkpointInterval: Duration, takeoverTime: Duration?, drainTime: Duration,
            trustsOtherClusters: Bool, crypto: CryptoChoice
        ) {
            self.threads = threads
            self.checkpointInterval = checkpointInterval
            self.takeoverTime = takeoverTime
            self.drainTime = drainTime
            self.trustsOtherClusters = trustsOtherClusters
            self.crypto = crypto
        }
    }

    /// Longer than it takes to join again after the group's coordinator has failed.
    private static let evictedServiceTimeMax = Duration.seconds(60)
    static let commitInterval = Duration.seconds(1)
    private static let drainCheckpointInterval = Duration.milliseconds(500)
    private static let cleanupInterval = Duration.seconds(600)
    /// The main thread's longest sleep.
    private static let tick = Duration.milliseconds(250)

    let workerStatus: WorkerStatus
    private let connection: Connection
    private let admin: Admin
    private let stores: StoreDirectory
    private let options: Options
    /// Names this process in its commits.
    private let process = String(UInt64.random(in: 0...UInt64.max), radix: 16)
    private var threads: WorkerThreads!
    private var partitionsAtStart: Int32 = 0
    private var nextDrainCheckpoint = Deadline(after: .zero)
    private var committed: [Int32: Commit] = [:]
    /// Set while it goes on serving partitions that the group no longer counts as its own.
    private var evictedServiceDeadline: Deadline?

    package init(_ connection: Connection, storeDirectory: String, options: Options, version: String) throws {
        self.connection = connection
        stores = try StoreDirectory(at: storeDirectory)
        self.options = options
        admin = try connection.admin()
        let build = WorkerStatus.Build(
            version: version, crypto: SignatureVerifier(options.crypto).pathName, isStandby: options.takeoverTime != nil
        )
        workerStatus = WorkerStatus(build, replies: ReplySender(connection), commandOptions: connection.commandOptions)
        StopSignal.install(notifying: workerStatus.wakeup)
        Logger.standard.info(
            "starting",
            [
                "version": version, "namespace": connection.namespace, "standby": build.isStandby,
                "crypto": build.crypto, "threads": options.threads, "librdkafka": Librdkafka.version,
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
        let group = workerStatus.build.isStandby ? connection.namespace.standbyGroup : connection.namespace.workerGroup
        let member = try connection.groupMember(group: group)
        member.wake(workerStatus.wakeup.descriptor)
        threads = WorkerThreads(threadConfiguration(for: topics))
        topicMonitor.start(telling: threads.mailboxes, of: topics)
        let successorMonitor = SuccessorMonitor(
            admin: admin, group: group, topic: connection.namespace.topic(.jobs), process: process,
            workerStatus: workerStatus)
        Thread.spawn("successors") { successorMonitor.run() }

        do { try serve(as: member) } catch { workerStatus.fail(error) }
        stop(as: member)
        threads.finish { workerStatus.replies.close() }
        if let failure = workerStatus.failure { throw failure }
        Logger.standard.info("stopped")
    }

    private func threadConfiguration(for topics: TopicMonitor.Topics) -> WorkerThread.Configuration {
        var settings = Engine.Settings(namespace: connection.namespace, clusterID: topics.clusterID)
        settings.checkpointInterval = options.checkpointInterval
        settings.takeoverTime = options.takeoverTime
        settings.trustsOtherClusters = options.trustsOtherClusters
        settings.crypto = options.crypto
        return WorkerThread.Configuration(
            connection: connection, admin: admin, threadCount: min(options.threads, Int(topics.partitions)),
            settings: settings, brokerCount: topics.brokerCount, partitions: topics.partitions,
            receiptPartitions: topics.receiptPartitions,
            stores: stores, workerStatus: workerStatus)
    }

    // MARK: Serving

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
            continueDraining()
            evenOutThreads()
            workerStatus.noteHeartbeat(hasJoined: member.hasJoined)
            if committedAt.duration(to: .now) >= Self.commitInterval {
                commitOffsets(to: member)
                committedAt = .now
            }
            // Not before the first assignment, which may bring an old store back into use.
            if member.hasJoined, cleanedUpAt.map({ $0.duration(to: .now) >= Self.cleanupInterval }) ?? true {
                try stores.removeUnused(at: .now, except: Set(threads.partitions))
                try stores.removeSetAside(at: .now)
                cleanedUpAt = .now
            }
            _ = workerStatus.wakeup.wait(Self.tick)
        }
    }

    private func take(_ partitions: [Int32], as member: GroupMember) {
        if evictedServiceDeadline.take() != nil { drain(threads.partitions.filter { !member.assignment.contains($0) }) }
        // Keys are routed by the partition count at the start. If that changes, the topic monitor stops the old
        // partitions, and a new one has no keys.
        let taken = partitions.filter { $0 < partitionsAtStart }
        guard !taken.isEmpty else { return }
        Logger.standard.info("took partitions", ["partitions": Self.list(taken), "member_id": member.memberID])
        for partition in taken {
            committed[partition] = nil
            // One that comes back while it drains, or after an eviction, is simply served on.
            workerStatus.change(partition) { $0.drainDeadline = nil }
        }
        threads.assign(taken.filter { !threads.has($0) })
    }

    /// When the coordinator's broker dies, every worker's session ends at once, and nobody is given their partitions
    /// for many seconds. A second owner is always safe, so an evicted worker keeps serving until it has joined again.
    private func revoke(_ partitions: [Int32], isLost: Bool) {
        guard isLost else { return drain(partitions) }
        Logger.standard.warning("out of the group; serving on until it has joined again")
        evictedServiceDeadline = Deadline(after: Self.evictedServiceTimeMax)
    }

    /// Drops the partitions that were served after an eviction, when it has long failed to join again.
    private func abandonLostPartitions() {
        guard evictedServiceDeadline.take() != nil, case let lost = threads.partitions, !lost.isEmpty else { return }
        threads.release(lost, withCheckpoint: false)
        Logger.standard.info("lost partitions", ["partitions": Self.list(lost)])
    }

    /// Moves partitions between threads. The group may revoke all of one thread's partitions and none of another's,
    /// which would leave a core idle. A move pauses the partition, so it waits until a thread cannot keep up.
    private func evenOutThreads() {
        guard case let surplus = threads.surplus, !surplus.isEmpty, !StopSignal.isRaised else { return }
        let state = workerStatus.snapshot
        guard state.threadReports.values.contains(where: \.isOverloaded),
            state.partitions.values.allSatisfy({ $0.drainDeadline == nil })
        else { return }
        threads.release(surplus, withCheckpoint: true)
        threads.assign(surplus)
        Logger.standard.info("moved partitions to other threads", ["partitions": Self.list(surplus)])
    }

    /// No worker resumes from a commit. They are for lag tools, for `status`, and for a predecessor that is draining.
    private func commitOffsets(to member: GroupMember) {
        let partitions = workerStatus.snapshot.partitions
        var changed: [Int32: Commit] = [:]
        for (partition, offset) in workerStatus.acknowledgedOffsets where member.assignment.contains(partition) {
            let status = partitions[partition]?.status
            var metadata = CommitMetadata(process: process, isUnderWay: status?.isUnderWay == true)
            if workerStatus.build.isStandby {
                metadata.isAnswering = status?.standby == .answering
                metadata.takeovers = partitions[partition]?.takeovers
            }
            let commit = Commit(offset: offset, metadata: metadata.text)
            if committed.updateValue(commit, forKey: partition) != commit { changed[partition] = commit }
        }
        member.commit(changed)
    }

    // MARK: Giving partitions up

    /// Checkpoints them, so that their next owner has little to decide again, and serves on until that has caught up.
    private func drain(_ partitions: [Int32]) {
        let owned = workerStatus.snapshot.partitions
        let held = partitions.filter { threads.has($0) && owned[$0]?.drainDeadline == nil }
        let serving = options.drainTime > .zero ? held.filter { owned[$0]?.status?.phase == .serving } : []
        handOver(held.filter { !serving.contains($0) })
        guard !serving.isEmpty else { return }
        // If no checkpoint can be written, serving on is of little use either.
        let deadline = Deadline(after: threads.checkpoint(serving) ? options.drainTime : .zero)
        for partition in serving { workerStatus.change(partition) { $0.drainDeadline = deadline } }
        Logger.standard.info("draining partitions", ["partitions": Self.list(serving)])
    }

    /// Hands over those whose time is up. The others checkpoint often, since a successor repeats all that came after.
    private func continueDraining() {
        let deadlines = workerStatus.snapshot.partitions.compactMapValues(\.drainDeadline)
        if nextDrainCheckpoint.hasPassed {
            threads.requestCheckpoints(of: Array(deadlines.keys))
            nextDrainCheckpoint = Deadline(after: Self.drainCheckpointInterval)
        }
        handOver(deadlines.filter(\.value.hasPassed).map(\.key))
    }

    private func handOver(_ partitions: [Int32]) {
        guard !partitions.isEmpty else { return }
        threads.release(partitions, withCheckpoint: true)
        Logger.standard.info("handed partitions over", ["partitions": Self.list(partitions)])
    }

    private func stop(as member: GroupMember) {
        StopSignal.install()  // So that a second Ctrl-C ends the draining, and not the process.
        if expectsSuccessors(as: member) {
            drain(threads.partitions)
        } else {
            handOver(threads.partitions)
        }
        commitOffsets(to: member)
        member.close(timeout: .seconds(5))
        while !threads.partitions.isEmpty, !StopSignal.isRepeated {
            continueDraining()
            workerStatus.noteHeartbeat(hasJoined: false)
            if !threads.partitions.isEmpty { _ = workerStatus.wakeup.wait(Self.tick) }
        }
        handOver(threads.partitions)
    }

    /// A static member keeps its place in the group, so its successor is its own next start.
    private func expectsSuccessors(as member: GroupMember) -> Bool {
        member.hasJoined && !(0..<partitionsAtStart).allSatisfy(member.assignment.contains)
            && connection.setting("group.instance.id") == nil && workerStatus.snapshot.isReachable == true
            && workerStatus.failure == nil && !StopSignal.isRepeated
    }

    private static func list(_ partitions: [Int32]) -> String {
        partitions.sorted().map(String.init).joined(separator: ",")
    }
}
