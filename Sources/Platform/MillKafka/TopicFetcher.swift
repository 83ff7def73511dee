import CMillKafka

/// A consumer's partitions of one topic, and how far each has been handed over.
final class TopicFetcher {
    private struct Cursor {
        var next: Consumer.Position
        /// librdkafka drops the records of an earlier start, but not its "out of range".
        var mayGetStaleErrors: Bool
    }

    /// Keeps a fault that lasts, such as a missing ACL, from becoming a busy loop.
    private static let retryPause = Duration.seconds(1)
    /// Far above what a cluster can hold, and low enough to index an array by.
    private static let partitionsMax: Int32 = 1 << 20

    let topic: Topic
    private let queue: Queue
    /// By partition number; nil unless it is being fetched.
    private var cursors: [Cursor?] = []
    private var retries: [Int32: (position: Consumer.Position, due: Deadline)] = [:]

    init(topic: Topic, queue: Queue) {
        self.topic = topic
        self.queue = queue
    }

    func start(_ partition: Int32, at position: Consumer.Position) throws(KafkaError) {
        guard (0..<Self.partitionsMax).contains(partition) else {
            throw KafkaError(RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION)
        }
        var offset = LogicalOffset.beginning
        if case .offset(let exact) = position {
            guard exact >= 0 else { throw KafkaError(RD_KAFKA_RESP_ERR__INVALID_ARG, "a negative offset") }
            offset = exact
        }
        if case .beforeEnd(let count) = position { offset = LogicalOffset.beforeEnd(by: count) }
        stop(partition)
        let hasBacklog = rd_kafka_queue_length(queue.pointer) > 0
        guard rd_kafka_consume_start_queue(topic.pointer, partition, offset, queue.pointer) == 0 else {
            retries[partition] = (position, Deadline(after: Self.retryPause))
            throw KafkaError(rd_kafka_last_error())
        }
        while cursors.count <= partition { cursors.append(nil) }
        cursors[Int(partition)] = Cursor(next: position, mayGetStaleErrors: hasBacklog)
    }

    func stop(_ partition: Int32) {
        retries[partition] = nil
        guard cursor(partition) != nil else { return }
        cursors[Int(partition)] = nil
        rd_kafka_consume_stop(topic.pointer, partition)
    }

    func stopAll() {
        for partition in cursors.indices { stop(Int32(partition)) }
    }

    func retryWhatIsDue() {
        guard !retries.isEmpty else { return }
        for (partition, retry) in retries where retry.due.hasPassed { restart(partition, at: retry.position) }
    }

    /// Whether a record is the next of a partition that is being read. If so, the caller must hand it over.
    func takes(_ message: UnsafeMutablePointer<rd_kafka_message_t>) -> Bool {
        let (partition, offset) = (message.pointee.partition, message.pointee.offset)
        guard let cursor = cursor(partition) else { return false }
        if case .offset(let next) = cursor.next, offset < next { return false }
        cursors[Int(partition)] = Cursor(next: .offset(offset + 1), mayGetStaleErrors: false)
        return true
    }

    /// For a message that is no record.
    func event(from message: UnsafeMutablePointer<rd_kafka_message_t>) -> Consumer.Event? {
        let partition = message.pointee.partition
        let offset = message.pointee.offset
        guard let cursor = cursor(partition) else { return nil }
        switch message.pointee.err {
        case RD_KAFKA_RESP_ERR__PARTITION_EOF:
            if case .offset(let next) = cursor.next, offset < next { return nil }
            cursors[Int(partition)] = Cursor(next: .offset(offset), mayGetStaleErrors: false)
            return .end(topic: topic.name, partition: partition, offset: offset)
        case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET where cursor.next != .beginning:
            guard !cursor.mayGetStaleErrors else {
                restart(partition, at: cursor.next)
                return nil
            }
            stop(partition)
            return .outOfRange(topic: topic.name, partition: partition)
        default:
            // After a batch that fails its checksum or cannot be unpacked, librdkafka goes on with the next one.
            stop(partition)
            retries[partition] = (cursor.next, Deadline(after: Self.retryPause))
            let cause = KafkaError(message)
            return .error(KafkaError(message.pointee.err, "\(topic.name) [\(partition)]: \(cause)"))
        }
    }

    func position(of partition: Int32) -> Consumer.Position? { cursor(partition)?.next }

    private func cursor(_ partition: Int32) -> Cursor? {
        cursors.indices.contains(Int(partition)) ? cursors[Int(partition)] : nil
    }

    private func restart(_ partition: Int32, at position: Consumer.Position) {
        guard (try? start(partition, at: position)) != nil else { return }
        cursors[Int(partition)]?.mayGetStaleErrors = false
    }
}
