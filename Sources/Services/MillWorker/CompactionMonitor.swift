import MillEncoding
import MillKafka
import MillMessages
import MillNamespace
import MillSystem

/// Makes sure that the broker compacts the state and receipts topics, and never deletes state by age.
///
/// Kafka does not compact a partition's active segment, and closes that only when a later record comes. On a quiet
/// partition an erased key's data would stay readable for ever, so this writes a tombstone of a key that nobody has.
struct CompactionMonitor: Sendable {
    /// A large shared cluster takes seconds to describe a topic.
    private static let timeout = Duration.seconds(15)
    private static let intervals = Duration.seconds(1)...Duration.seconds(600)
    /// What `init` sets at most, for a broker that does not say.
    private static let segmentAgeDefault = Duration.seconds(3600)

    let connection: Connection
    let admin: Admin
    let workerStatus: WorkerStatus
    let mailboxes: [Mailbox<WorkerThread.Message>]
    let topics: TopicMonitor.Topics

    /// Returns after a stop signal. It reads the settings each time, since someone may change them.
    func run() {
        var hasWarned = false
        while true {
            var settings: [String: String] = [:]
            do {
                settings = try admin.settings(ofTopic: connection.namespace.topic(.state), timeout: Self.timeout)
            } catch {
                if !exchange(&hasWarned, with: true) {
                    Logger.standard.warning(
                        "cannot tell whether the state topic deletes by age; make sure that its cleanup.policy is compact",
                        ["cause": "\(error)"])
                }
            }
            if let fault = connection.namespace.stateTopicFault(in: settings) { workerStatus.fail(fault) }

            let age = Self.segmentAge(under: settings)
            if StopSignal.wait(min(max(age / 4, Self.intervals.lowerBound), Self.intervals.upperBound)) { return }
            guard !workerStatus.build.isStandby else { continue }
            do {
                try rollStateSegments(olderThan: age)
                try rollReceiptSegments(olderThan: age)
            } catch {
                Logger.standard.warning("cannot have quiet partitions compacted for now", ["cause": "\(error)"])
            }
        }
    }

    /// The age from which a write closes the active segment. `init` gives the receipts topic the same.
    private static func segmentAge(under settings: [String: String]) -> Duration {
        let limits = ["segment.ms", "max.compaction.lag.ms"].compactMap { settings[$0].flatMap { Int64($0) } }
        return min(limits.min().map { .milliseconds($0) } ?? segmentAgeDefault, segmentAgeDefault)
    }

    /// Writes through the engine, so that the partition's store does not mistake the record for another owner's.
    private func rollStateSegments(olderThan age: Duration) throws {
        let held = workerStatus.snapshot.partitions
        for partition in try quietPartitions(of: .state, among: Array(held.keys), for: age) {
            if let threadNumber = held[partition]?.threadNumber {
                mailboxes[threadNumber].post(.rollStateSegment(partition))
            }
        }
    }

    private func rollReceiptSegments(olderThan age: Duration) throws {
        let held = workerStatus.snapshot.partitions
        let share = (0..<topics.receiptPartitions).filter { held[$0 % topics.partitions] != nil }
        let quiet = try quietPartitions(of: .receipts, among: share, for: age)
        guard !quiet.isEmpty else { return }
        let writer = try TopicWriter(connection, topic: .receipts)
        for partition in quiet { try writer.write(partition: partition, key: KeyID.zero.recordKey, value: nil) }
        try writer.finish()
    }

    /// The partitions that have records, but none from the last `period`. It asks the broker, so a restart forgets
    /// nothing.
    private func quietPartitions(
        of topic: Namespace.Topic, among partitions: [Int32], for period: Duration
    ) throws(KafkaError) -> [Int32] {
        let name = connection.namespace.topic(topic)
        let held = try admin.watermarks(of: name, partitions: partitions, timeout: Self.timeout)
        let since = (Instant.now - period).milliseconds
        let recent = try admin.offsets(of: name, partitions: partitions, at: since, timeout: Self.timeout)
        return partitions.filter { held[$0]?.isEmpty == false && recent[$0] == nil }
    }
}
