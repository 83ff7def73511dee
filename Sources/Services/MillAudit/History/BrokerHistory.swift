import MillEngine
import MillKafka
import MillMessages
import MillNamespace
import MillSystem
import Synchronization

/// A namespace on a broker, as it stood when this was made. It only reads, and joins no group.
package final class BrokerHistory: History {
    /// A reader that no thread is using.
    private struct Idle: @unchecked Sendable { let reader: PartitionReader }

    package let partitions: Int32
    package let hasCheapGapLookup = false
    let cluster: Cluster
    private let verdicts: [Range<Int64>]
    private let jobs: [Range<Int64>]
    private let idle = Mutex<[Idle]>([])
    private let hasWarned = Atomic(false)

    package init(_ connection: Connection) throws {
        cluster = try Cluster(connection)
        partitions = try cluster.partitionCount(of: [.jobs, .verdicts])
        // Verdicts first, so that every verdict's job is below the jobs' high watermark.
        verdicts = try cluster.watermarks(of: .verdicts)
        jobs = try cluster.watermarks(of: .jobs)
    }

    package var namespace: Namespace { cluster.namespace }
    package var origin: String { "the broker at \(cluster.connection.address)" }

    package func span(of historyTopic: HistoryTopic, in partition: Int32) -> Range<Int64> {
        (historyTopic == .jobs ? jobs : verdicts)[Int(partition)]
    }

    package func cursor(on historyTopic: HistoryTopic, in partition: Int32, from offset: Int64) throws -> any Cursor {
        try PartitionCursor(
            self, historyTopic.topic, partition, from: offset, held: span(of: historyTopic, in: partition))
    }

    package func gaps(in partition: Int32, after known: KnownGaps) throws -> KnownGaps {
        guard cluster.has(.state) else {
            if !hasWarned.exchange(true, ordering: .relaxed) {
                Logger.standard.warning("cannot see the state topic, so skipped jobs will look missing or deleted")
            }
            return known
        }
        let held = try cluster.watermarks(of: .state, in: partition)
        // A state topic that is shorter than it was has been rebuilt.
        let start = known.statePosition <= held.upperBound ? known.statePosition : 0
        let stateCursor = try PartitionCursor(self, .state, partition, from: start, held: held)
        let gapTag = StateKey.gap(from: 0).bytes[0]
        var gaps = known
        while let entry = try stateCursor.next() {
            guard case .record(let record) = entry, record.key?.first == gapTag, let value = record.value,
                case .gap(let gap)? = try? StateRecord(key: StateKey(record.key), value: value)
            else { continue }
            if !gaps.list.contains(gap) { gaps.list.append(gap) }
        }
        gaps.statePosition = stateCursor.position
        return gaps
    }

    private func takeReader() throws -> PartitionReader {
        // Each thread uses two readers, so they do without the larger queue that an old librdkafka gets by default.
        try idle.withLock { $0.popLast() }?.reader
            ?? PartitionReader(cluster.connection, defaults: [("queued.max.messages.kbytes", "65536")])
    }

    private final class PartitionCursor: Cursor {
        private(set) var position: Int64
        private let history: BrokerHistory
        private let reader: PartitionReader
        private let topic: Namespace.Topic
        private let partition: Int32
        private let end: Int64
        /// The oldest offset that the broker was last known to have.
        private var oldest: Int64
        private var isStarted = false

        init(_ history: BrokerHistory, _ topic: Namespace.Topic, _ partition: Int32, from: Int64, held: Range<Int64>)
            throws
        {
            self.history = history
            self.topic = topic
            self.partition = partition
            position = from
            oldest = held.lowerBound
            end = held.upperBound
            reader = try history.takeReader()
        }

        deinit {
            reader.abandon(partition)
            let idle = Idle(reader: reader)
            history.idle.withLock { $0.append(idle) }
        }

        func next() throws -> Entry? {
            if position < oldest {
                defer { position = oldest }
                return .lost(position..<oldest)
            }
            if !isStarted { try reader.start(topic, [.init(partition, from: .offset(position), upTo: end)]) }
            isStarted = true
            do {
                let record = try reader.next()
                position = record.map { $0.offset + 1 } ?? max(position, reader.ends[partition] ?? position)
                return record.map(Entry.record)
            } catch let error as PartitionReader.OutOfRange {
                // Retention has deleted this reader's position, or else the topic has been truncated.
                oldest = min(try history.cluster.watermarks(of: topic, in: partition).lowerBound, end)
                isStarted = false
                guard position < oldest else { throw error }
                return try next()
            }
        }
    }
}
