import MillEncoding
import MillKafka
import MillMessages
import MillSystem

/// Reads offset ranges of a topic's partitions, each in order, for a one-shot command. It blocks, holds no more than
/// its consumer's queue, and belongs to one thread at a time. One reader can serve many reads in turn.
package final class PartitionReader {
    package struct PartitionRange: Sendable {
        var partition: Int32
        var start: Consumer.Position
        /// The first offset that is not wanted. With none, reading goes on until it has caught up with the writers.
        var end: Int64?

        package init(_ partition: Int32, from start: Consumer.Position = .beginning, upTo end: Int64? = nil) {
            self.partition = partition
            self.start = start
            self.end = end
        }

        package init(_ partition: Int32, _ offsets: Range<Int64>) {
            self.init(partition, from: .offset(offsets.lowerBound), upTo: offsets.upperBound)
        }
    }

    /// The next offset of this partition does not exist. Its range has been abandoned, and the others can still be
    /// read.
    package struct OutOfRange: CategorizedError {
        package let topic: String
        package let partition: Int32

        package var category: Failure.Category { .data }
        package var description: String {
            "partition \(partition) of \(topic) does not have the offset that was to be read next: "
                + "retention has deleted it, or the topic has been recreated"
        }
    }

    /// Large enough to spread the cost of a poll, small enough that 256 of the largest jobs are no burden.
    private static let batchMax = 256

    /// For each finished range, the offset after it. It can be past the last record, since offsets have gaps.
    package private(set) var ends: [Int32: Int64] = [:]

    private let connection: Connection
    private let consumer: Consumer
    private var topic = ""
    private var unfinished: [Int32: PartitionRange] = [:]
    private var batch: ArraySlice<Consumer.Event> = []

    package init(_ connection: Connection, defaults: [ClientSettings.Value] = []) throws(Failure) {
        self.connection = connection
        // The end of a partition shows only when a fetch comes back empty.
        consumer = try connection.consumer(defaults: [("fetch.wait.max.ms", "10")] + defaults)
    }

    /// Gives up whatever was being read. A partition may have one range.
    package func start(_ topic: Namespace.Topic, _ ranges: [PartitionRange]) throws(Failure) {
        for partition in unfinished.keys { consumer.stop(self.topic, partition) }
        self.topic = connection.namespace.topic(topic)
        unfinished = [:]
        ends = [:]
        batch = []
        do {
            for range in ranges {
                if case .offset(let start) = range.start, let end = range.end, start >= end {
                    ends[range.partition] = start
                    continue
                }
                unfinished[range.partition] = range
                try consumer.start(self.topic, range.partition, at: range.start)
            }
        } catch {
            throw connection.failure(to: "read \(self.topic)", error, of: consumer)
        }
    }

    /// Nil once every range is finished. Throws `OutOfRange`, or a `Failure` when the broker stays silent.
    package func next() throws -> LogRecord? { try next(polling: Self.batchMax) }

    private func next(polling limit: Int) throws -> LogRecord? {
        while !unfinished.isEmpty {
            switch try nextEvent(polling: limit) {
            case .record(let record):
                guard let range = unfinished[record.partition] else { continue }
                let end = range.end ?? .max
                if record.offset + 1 >= end { finish(record.partition, at: end) }
                if record.offset < end { return LogRecord(record) }
            case .end(_, let partition, let offset):
                if let range = unfinished[partition] { finish(partition, at: min(offset, range.end ?? .max)) }
            case .outOfRange(_, let partition):
                if unfinished.removeValue(forKey: partition) != nil {
                    throw OutOfRange(topic: topic, partition: partition)
                }
            case .error:
                continue
            }
        }
        return nil
    }

    package func read(_ topic: Namespace.Topic, _ ranges: [PartitionRange], _ visit: (LogRecord) throws -> Void)
        throws
    {
        try start(topic, ranges)
        while let record = try next() { try visit(record) }
    }

    /// Reads a whole partition to its live end, with no allocation for each record. No batch is empty.
    package func read(_ topic: Namespace.Topic, inBatchesFrom partition: Int32, _ visit: (RecordBatch) throws -> Void)
        throws
    {
        try start(topic, [.init(partition)])
        var records = RecordBatch()
        // Only the first of a batch is waited for. Any other event is left for the next wait.
        while let first = try next(polling: 1) {
            records.append(first)
            _ = consumer.poll(into: &records, limit: Self.batchMax, bytesMax: .max) { batch.append($0) }
            try visit(records)
            records.removeAll()
        }
    }

    /// Skips the rest of one range.
    package func abandon(_ partition: Int32) {
        if unfinished.removeValue(forKey: partition) != nil { consumer.stop(topic, partition) }
    }

    private func finish(_ partition: Int32, at offset: Int64) {
        abandon(partition)
        ends[partition] = offset
    }

    private func nextEvent(polling limit: Int) throws(Failure) -> Consumer.Event {
        if let event = batch.popFirst() { return event }
        let deadline = Deadline(after: connection.timeout)
        var lastError: KafkaError?
        repeat {
            batch = consumer.poll(limit: limit, waiting: .milliseconds(200))[...]
            while case .error(let error) = batch.first {
                lastError = error
                batch.removeFirst()
            }
            if let event = batch.popFirst() { return event }
        } while !deadline.hasPassed && lastError?.kind != .notAuthorized
        throw lastError.map { connection.failure(to: "read \(topic)", $0, of: consumer) }
            ?? connection.unreachable(consumer)
    }
}
