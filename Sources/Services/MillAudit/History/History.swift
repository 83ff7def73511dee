import MillEngine
import MillMessages
import MillSystem

/// The two topics that make up a history.
package enum HistoryTopic: String, CaseIterable, Sendable {
    case jobs, verdicts

    var topic: Namespace.Topic { self == .jobs ? .jobs : .verdicts }
}

/// A namespace's jobs and verdicts up to a fixed moment, on a broker or in an archive. Any thread may ask.
///
/// Its verdicts end no later than its jobs, so a worker that is still writing cannot make one look extra.
package protocol History: Sendable {
    var namespace: Namespace { get }
    var partitions: Int32 { get }
    /// Where the history is kept, worded to follow "from" in a message.
    var origin: String { get }
    /// Whether `gaps` is cheap. On a broker it scans the whole state topic, so it is called only when needed.
    var hasCheapGapLookup: Bool { get }

    /// From the oldest offset that is still there to the end.
    func span(of historyTopic: HistoryTopic, in partition: Int32) -> Range<Int64>
    func cursor(on historyTopic: HistoryTopic, in partition: Int32, from offset: Int64) throws -> any Cursor
    /// `known` and those that have been recorded since.
    func gaps(in partition: Int32, after known: KnownGaps) throws -> KnownGaps
}

package protocol Cursor: AnyObject {
    /// Where to go on from. At the end it can be past the last record, since transaction markers take offsets too.
    var position: Int64 { get }
    /// In the order of their offsets, and nil at the end.
    func next() throws -> Entry?
}

extension Cursor {
    /// Steps over what is lost.
    func nextRecord() throws -> LogRecord? {
        while let entry = try next() { if case .record(let record) = entry { return record } }
        return nil
    }
}

/// The ranges of jobs that operators have skipped with `attestmill skip`.
package struct KnownGaps: Equatable, Sendable {
    package var list: [Gap] = []
    /// How far the state topic has been searched.
    var statePosition: Int64 = 0

    package init() {}
}

extension History {
    /// Throws unless this history can be the one that `holder` has read up to `position`.
    func confirm(
        _ historyTopic: HistoryTopic, in partition: Int32, reaches position: Int64, by fingerprint: RecordFingerprint?,
        for holder: String
    )
        throws
    {
        let span = span(of: historyTopic, in: partition)
        let place = "partition \(partition) of \(namespace.topic(historyTopic.topic)) in \(origin)"
        guard span.upperBound >= position else {
            throw Failure(
                .data,
                "\(place) ends at offset \(span.upperBound), but \(holder) goes up to \(position): it is an older copy, "
                    + "or the topic has been recreated")
        }
        guard let fingerprint, span.contains(fingerprint.offset) else { return }
        switch try cursor(on: historyTopic, in: partition, from: fingerprint.offset).next() {
        case .lost: return
        case .record(let record) where RecordFingerprint(record) == fingerprint: return
        case .record, nil:
            throw Failure(
                .data,
                "\(place) has another record at offset \(fingerprint.offset) than \(holder): they are of different histories"
            )
        }
    }

    func requireNamespace(_ name: Namespace, partitions count: Int32, of holder: String) throws(Failure) {
        guard name != namespace || count != partitions else { return }
        throw Failure(
            .configuration,
            "\(holder) is of namespace \(name) with \(count) partitions, but \(origin) has \(namespace) with \(partitions)"
        )
    }
}
