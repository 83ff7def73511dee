import MillKafka
import MillMessages
import MillSystem

/// Admin requests for a one-shot command. Each is retried while its error may be transient, as with a new topic or a
/// moving leader, and then throws a `Failure`. Any thread may call it.
package struct Cluster: Sendable {
    /// A cluster of very many topics takes seconds to list them.
    private static let listingTimeout = Duration.seconds(10)

    package let connection: Connection
    package let admin: Admin
    /// Empty if the cluster has none.
    package let id: String
    /// As of `init` or the last `refresh`.
    package private(set) var metadata: ClusterMetadata

    /// Throws unless a broker answers in time and accepts the credentials.
    package init(_ connection: Connection) throws(Failure) {
        let admin = try connection.admin()
        self.connection = connection
        self.admin = admin
        id = try connection.ask("identify the cluster", of: admin, admin.clusterID)
        metadata = try connection.ask("list the topics", of: admin, firstTimeout: Self.listingTimeout, admin.metadata)
    }

    package var namespace: Namespace { connection.namespace }

    package mutating func refresh() throws(Failure) { metadata = try ask("list the topics", admin.metadata) }

    /// The topics that do not exist, or are hidden from this user.
    package var missingTopics: [Namespace.Topic] { Namespace.Topic.allCases.filter { !has($0) } }

    package func has(_ topic: Namespace.Topic) -> Bool { layout(of: topic) != nil }

    package func layout(of topic: Namespace.Topic) -> ClusterMetadata.TopicLayout? {
        metadata.topics[namespace.topic(topic)]
    }

    /// The number of partitions that these topics share. Throws if one is missing or they differ.
    package func partitionCount(of topics: [Namespace.Topic] = Namespace.Topic.coPartitioned) throws(Failure) -> Int32 {
        try metadata.partitionCount(of: topics, in: namespace)
    }

    /// The offsets that each partition holds now, up to its first open transaction, indexed by partition.
    package func watermarks(of topic: Namespace.Topic) throws(Failure) -> [Range<Int64>] {
        try offsets(of: topic, admin.watermarks)
    }

    package func watermarks(of topic: Namespace.Topic, in partition: Int32) throws(Failure) -> Range<Int64> {
        try offsets(of: topic, in: partition..<partition + 1, admin.watermarks).first ?? 0..<0
    }

    /// Where each partition ends, with what waits behind an open transaction, indexed by partition.
    package func highWatermarks(of topic: Namespace.Topic) throws(Failure) -> [Int64] {
        try offsets(of: topic, admin.highWatermarks)
    }

    private func offsets<Offsets>(
        of topic: Namespace.Topic, in chosen: Range<Int32>? = nil,
        _ request: (String, Range<Int32>, Duration) throws(KafkaError) -> [Int32: Offsets]
    ) throws(Failure) -> [Offsets] {
        let name = namespace.topic(topic)
        let partitions = if let chosen { chosen } else { 0..<(try partitionCount(of: [topic])) }
        let found = try ask("find the offsets of \(name)") { timeout throws(KafkaError) in
            try request(name, partitions, timeout)
        }
        return partitions.compactMap { found[$0] }
    }

    /// Makes a request, with retries. `action` completes "cannot …" in the error message, and `question` is given the
    /// timeout of one try.
    package func ask<Answer>(
        _ action: String, _ question: (Duration) throws(KafkaError) -> Answer
    ) throws(Failure) -> Answer {
        try connection.ask(action, of: admin, question)
    }
}

extension Connection {
    fileprivate func ask<Answer>(
        _ action: String, of admin: Admin, firstTimeout: Duration = .seconds(2),
        _ question: (Duration) throws(KafkaError) -> Answer
    ) throws(Failure) -> Answer {
        do {
            return try retrying(until: Deadline(after: timeout), firstTimeout: firstTimeout, question)
        } catch {
            let failure = failure(to: action, error, of: admin)
            guard error.kind == .unreachable, admin.isReachable(within: .seconds(1)) else { throw failure }
            throw Failure(
                .unavailable,
                "cannot \(action): some brokers answer, but the one that is needed did not in time. Look for a "
                    + "partition whose leader is down, or a broker's advertised address that cannot be reached from here"
            )
        }
    }
}
