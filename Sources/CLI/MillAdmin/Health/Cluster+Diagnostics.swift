import MillCommand
import MillKafka
import MillMessages
import MillNamespace

extension Cluster {
    /// The timeout for optional requests, which some brokers never answer and a report can do without.
    var shortTimeout: Duration { min(connection.timeout, .seconds(3)) }

    var workers: Result<[Admin.Member], KafkaError> { members(of: namespace.workerGroup) }

    func members(of group: String) -> Result<[Admin.Member], KafkaError> {
        Result { () throws(KafkaError) in
            try admin.members(group: group, topic: namespace.topic(.jobs), timeout: shortTimeout)
        }
    }

    /// Empty too if the broker does not say, as to a user who may not describe the group.
    func commits(of group: String, partitions count: Int32) -> [Int32: Commit] {
        let jobs = namespace.topic(.jobs)
        return (try? admin.commits(group: group, topic: jobs, partitions: 0..<count, timeout: shortTimeout)) ?? [:]
    }

    /// Visits up to `count` records from the end of each partition.
    func readNewest(_ count: Int64, of topic: Namespace.Topic, _ visit: (LogRecord) -> Void) throws {
        let reader = try PartitionReader(connection)
        let ranges = try watermarks(of: topic).enumerated().map { partition, held in
            PartitionReader.PartitionRange(
                Int32(partition), max(held.lowerBound, held.upperBound - count)..<held.upperBound)
        }
        try reader.start(topic, ranges)
        while true {
            do {
                guard let record = try reader.next() else { return }
                visit(record)
            } catch is PartitionReader.OutOfRange {
                continue  // Retention has just emptied that partition.
            }
        }
    }
}
