import MillEncoding
import MillKafka
import MillMessages
import MillNamespace
import MillSystem

/// Finds verdicts in a history, or as they come. It hands them on as JSON Lines, in whole lines.
package struct VerdictSearch: Sendable {
    /// Records between two looks at the output and the progress: a few milliseconds' worth.
    private static let batchRecords = 4096
    private static let pollTimeout = Duration.milliseconds(200)

    private let filter: VerdictFilter

    package init(for filter: VerdictFilter) { self.filter = filter }

    /// The offset to read each partition from, which the broker finds by time if it can.
    package func seek(in broker: BrokerHistory) throws(Failure) -> [Int64] {
        let partitions = 0..<broker.partitions
        let spans = partitions.map { broker.span(of: .verdicts, in: $0) }
        guard let since = filter.since, since.milliseconds > 0 else { return spans.map(\.lowerBound) }
        let topic = broker.namespace.topic(.verdicts)
        func offsets(at milliseconds: Int64) throws(Failure) -> [Int32: Int64] {
            try broker.cluster.ask("seek in \(topic)") { timeout throws(KafkaError) in
                try broker.cluster.admin.offsets(of: topic, partitions: partitions, at: milliseconds, timeout: timeout)
            }
        }
        // A broker with no time index answers as if no record were that late, even for the start of time.
        let indexed = try offsets(at: 0)
        let found = try offsets(at: since.milliseconds)
        return zip(partitions, spans).map { partition, span in
            guard indexed[partition] != nil else { return span.lowerBound }
            return min(max(found[partition] ?? span.upperBound, span.lowerBound), span.upperBound)
        }
    }

    /// Reads each partition to its end, from `starts` or else from its oldest record. Any thread calls `write`.
    package func run(
        over history: any History, from starts: [Int64]? = nil, threads: Int,
        writing write: @escaping @Sendable (Bytes) throws -> Void
    ) throws {
        let partitions = Array(0..<history.partitions)
        let ranges = partitions.map { partition in
            let span = history.span(of: .verdicts, in: partition)
            return (starts?[Int(partition)] ?? span.lowerBound)..<span.upperBound
        }
        let work = ranges.reduce(0) { $0 &+ ($1.upperBound - $1.lowerBound) }
        let pool = PartitionPool(threads: threads, work: work, unit: "verdicts")
        _ = try pool.map(partitions) { partition, pool in
            let range = ranges[Int(partition)]
            let cursor = try history.cursor(on: .verdicts, in: partition, from: range.lowerBound)
            var search = PartitionSearch(for: filter)
            var lines = LineBuffer(writing: write)
            var position = range.lowerBound
            while !search.isPastPeriod, let entry = try cursor.next() {
                switch entry {
                case .record(let record): try search.add(record, to: &lines)
                case .lost: Self.warnOfLoss(in: partition)
                }
                guard cursor.position - position >= Self.batchRecords else { continue }
                try lines.flush()
                try pool.advance(by: cursor.position - exchange(&position, with: cursor.position))
            }
            try lines.flush()
            try pool.advance(by: range.upperBound - position)
        }
    }

    /// Reads on from `starts` until the stop signal. It waits out a broker's outage, as a service does.
    package func follow(_ broker: BrokerHistory, from starts: [Int64], writing write: @escaping (Bytes) throws -> Void)
        throws
    {
        let connection = broker.cluster.connection
        let topic = broker.namespace.topic(.verdicts)
        let consumer = try connection.consumer()
        var searches = starts.map { _ in PartitionSearch(for: filter) }
        var lines = LineBuffer(writing: write)
        do {
            for (partition, start) in zip(Int32(0)..., starts) {
                try consumer.start(topic, partition, at: .offset(start))
            }
            while !StopSignal.isRaised {
                for event in consumer.poll(limit: Self.batchRecords, waiting: Self.pollTimeout) {
                    switch event {
                    case .record(let record): try searches[Int(record.partition)].add(LogRecord(record), to: &lines)
                    case .outOfRange(_, let partition):
                        Self.warnOfLoss(in: partition)
                        try consumer.start(topic, partition, at: .beginning)
                    case .error(let error) where error.kind == .notAuthorized: throw error
                    case .error(let error): Logger.standard.warning("cannot read verdicts for now", ["cause": error])
                    case .end: break
                    }
                }
                try lines.flush()
            }
        } catch let error as KafkaError {
            throw connection.failure(to: "read \(topic)", error, of: consumer)
        }
    }

    private static func warnOfLoss(in partition: Int32) {
        Logger.standard.warning("retention deleted verdicts before they were read", ["partition": partition])
    }
}
