import MillEngine
import MillKafka
import MillMessages
import MillNamespace
import MillSystem

/// Polls the broker for topic metadata and end offsets. These requests can be slow, so they run on threads that nothing
/// waits for.
struct TopicMonitor: Sendable {
    struct Topics {
        var partitions: Int32
        var receiptPartitions: Int32
        var clusterID: String
        var brokerCount: Int
    }

    private static let interval = Duration.seconds(2)
    private static let requestTimeout = Duration.seconds(3)
    /// Far longer than a healthy broker takes to acknowledge a write.
    private static let writeTimeMax = Duration.seconds(5)

    let connection: Connection
    let admin: Admin
    let workerStatus: WorkerStatus
    let checkpointInterval: Duration

    /// Waits for a broker however long it takes. Nil if the worker is stopped first.
    func awaitTopics() throws(Failure) -> Topics? {
        let answer = connection.awaitBroker(asking: admin) { workerStatus.note(isReachable: false) }
        guard let (metadata, clusterID) = answer else { return nil }
        workerStatus.note(isReachable: true)
        return Topics(
            partitions: try metadata.partitionCount(of: Namespace.Topic.coPartitioned, in: connection.namespace),
            receiptPartitions: try metadata.partitionCount(of: [.receipts], in: connection.namespace),
            clusterID: clusterID, brokerCount: metadata.brokerCount)
    }

    func start(telling mailboxes: [Mailbox<WorkerThread.Message>], of topics: Topics) {
        let compaction = CompactionMonitor(
            connection: connection, admin: admin, workerStatus: workerStatus, mailboxes: mailboxes,
            topics: topics)
        Thread.spawn("compaction") { compaction.run() }
        Thread.spawn("topic-monitor") { watchJobsTopic(foundWith: topics.partitions, telling: mailboxes) }
    }

    private func watchJobsTopic(foundWith original: Int32, telling mailboxes: [Mailbox<WorkerThread.Message>]) {
        let jobs = connection.namespace.topic(.jobs)
        var known = original
        while !StopSignal.wait(Self.interval) {
            logRestores()
            let count: Int32?
            do {
                count = try admin.layout(of: jobs, timeout: Self.requestTimeout)?.partitionCount
            } catch {
                workerStatus.note(isReachable: false)
                continue
            }
            workerStatus.note(isReachable: true)
            guard let count else {
                workerStatus.note(topicFault: "\(jobs) does not exist")
                continue
            }
            let change = "\(jobs) has \(counted(count, "partition")), but had \(original) when this worker started"
            workerStatus.note(topicFault: count == original ? nil : change)
            if count != exchange(&known, with: count) {
                for mailbox in mailboxes { mailbox.post(.topicHas(partitions: count)) }
            }
            measureLag(in: jobs)
            logWaitingWrites()
        }
    }

    /// Reads the high watermarks first: a last stable offset that is read later and is still lower proves an open
    /// transaction.
    private func measureLag(in jobs: String) {
        let held = workerStatus.statuses.map(\.partition)
        do {
            let ends = try admin.highWatermarks(of: jobs, partitions: held, timeout: Self.requestTimeout)
            let stableEnds = try admin.lastStableOffsets(of: jobs, partitions: held, timeout: Self.requestTimeout)
            workerStatus.note(ends: ends, stableEnds: stableEnds)
        } catch {
            workerStatus.noteUnknownEnds()
        }
        let blocked = workerStatus.snapshot.partitions.filter { $0.value.openTransactionTime > Self.writeTimeMax }.keys
        guard !blocked.isEmpty else { return }
        Logger.standard.warning("jobs wait behind a backend's open transaction", ["in": listed(blocked)])
    }

    /// Logs stalled writes. librdkafka retries most errors silently, so the cause is looked for in the metadata.
    private func logWaitingWrites() {
        let waiting = workerStatus.snapshot.partitions.filter { _, held in
            held.blockedSince.age > Self.writeTimeMax
                || held.uncheckpointedSince.age > checkpointInterval * 2 + Self.writeTimeMax
        }
        guard !waiting.isEmpty else { return }
        let causes = [Namespace.Topic.verdicts, .receipts, .state].compactMap(causeOfBlockedWrites)
        let otherwise = "every replica is in sync; look for a broker that is silent or slow, a quota, or a slow --store"
        Logger.standard.warning(
            "verdicts or checkpoints are waiting to be written",
            ["in": listed(waiting.keys), "cause": causes.isEmpty ? otherwise : causes.joined(separator: "; ")])
    }

    private func causeOfBlockedWrites(in topic: Namespace.Topic) -> String? {
        let name = connection.namespace.topic(topic)
        do {
            guard let layout = try admin.layout(of: name, timeout: Self.requestTimeout) else {
                return "\(name) does not exist"
            }
            guard layout.leaderlessPartitions.isEmpty else {
                return "\(name) has no leader for \(listed(layout.leaderlessPartitions))"
            }
            guard let fewest = layout.inSyncCounts.values.min(), fewest < layout.replicationFactor else { return nil }
            return "\(name) has \(fewest) of \(layout.replicationFactor) replicas in sync in "
                + "\(listed(layout.inSyncCounts.filter { $0.value == fewest }.keys)), "
                + "and takes no writes below its min.insync.replicas"
        } catch {
            return "no broker describes \(name): \(error)"
        }
    }

    private func logRestores() {
        var partitions = 0
        var records = 0
        var keys: Int64 = 0
        for status in workerStatus.statuses {
            switch status.phase {
            case .restoring(let read):
                partitions += 1
                records += read
            case .storing(let stored):
                partitions += 1
                keys += stored
            case .serving, .stopped: break
            }
        }
        guard partitions > 0 else { return }
        Logger.standard.info("restoring", ["partitions": partitions, "records_read": records, "keys_stored": keys])
    }
}
