import CMillKafka

/// The brokers and topics, as one broker described them.
package struct ClusterMetadata: Sendable {
    package struct TopicLayout: Sendable {
        package let partitionCount: Int32
        package let replicationFactor: Int
        package let leaderlessPartitions: [Int32]
        /// How many replicas are in sync, by partition.
        package let inSyncCounts: [Int32: Int]
    }

    /// As `host:port`.
    package let brokers: [String]
    /// The IDs of those that hold a replica and are not among `brokers`, which lists only the live ones.
    package let offlineBrokers: [Int32]
    /// Those that exist, and that this client may describe.
    package let topics: [String: TopicLayout]

    /// With those that are down, which may soon lead partitions again.
    package var brokerCount: Int { brokers.count + offlineBrokers.count }

    init(_ cluster: rd_kafka_metadata) {
        var topics: [String: TopicLayout] = [:]
        var replicaHolders = Set<Int32>()
        for entry in UnsafeBufferPointer(start: cluster.topics, count: Int(cluster.topic_cnt)) {
            let partitions = UnsafeBufferPointer(start: entry.partitions, count: Int(entry.partition_cnt))
            guard let replicas = partitions.map(\.replica_cnt).min() else { continue }
            var inSyncCounts: [Int32: Int] = [:]
            for partition in partitions {
                inSyncCounts[partition.id] = Int(partition.isr_cnt)
                replicaHolders.formUnion(
                    UnsafeBufferPointer(start: partition.replicas, count: Int(partition.replica_cnt)))
            }
            topics[String(cString: entry.topic)] = TopicLayout(
                partitionCount: entry.partition_cnt, replicationFactor: Int(replicas),
                leaderlessPartitions: partitions.filter { $0.leader < 0 }.map(\.id).sorted(),
                inSyncCounts: inSyncCounts)
        }
        let live = UnsafeBufferPointer(start: cluster.brokers, count: Int(cluster.broker_cnt))
        brokers = live.map { "\(String(cString: $0.host)):\($0.port)" }
        offlineBrokers = replicaHolders.subtracting(live.map(\.id)).sorted()
        self.topics = topics
    }
}
