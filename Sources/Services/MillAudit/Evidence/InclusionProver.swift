import MillEncoding
import MillMessages
import MillSystem

/// Reads one partition of a signed archive, and proves that the chosen records are in its tree. It hashes only the
/// records that share a stored subtree with one of them; the rest of each path comes from the stored tree.
struct InclusionProver {
    /// Whether retention had deleted records before they were archived.
    private(set) var hasLosses = false
    private let archive: Archive
    private let segments: [SegmentTree]
    private let partition: Int32
    private var chosen: [Evidence.Record] = []
    private var chosenBytes = 0

    init(of archive: Archive, segments: [SegmentTree], partition: Int32) {
        self.archive = archive
        self.segments = segments
        self.partition = partition
    }

    /// Offers `takes` each signed record that the archive still holds, in order.
    mutating func collect(_ historyTopic: HistoryTopic, where takes: (LogRecord) -> Bool) throws {
        let own = segments.filter { $0.location.partition == partition && $0.location.historyTopic == historyTopic }
        for segment in own.sorted(by: { $0.location.number < $1.location.number }) {
            guard let link = try archive.link(at: segment.location) else { continue }
            let cursor = archive.cursor(on: link)
            for subtree in segment.subtrees {
                let records = try subtree.map { _ in try nextRecord(of: cursor, in: segment) }
                try choose(records.indices.filter { takes(records[$0]) }, among: records, of: historyTopic, at: subtree)
            }
            if case .lost? = try cursor.next() { hasLosses = true }
        }
    }

    /// The chosen records in the order of the tree, with their whole paths.
    func finish(under head: TreeHead) throws -> [Evidence.Record] {
        var records = chosen.sorted { $0.index < $1.index }
        var tree = MerkleTree(proving: records.map(\.index))
        for segment in segments { tree.append(segment) }
        for (place, path) in tree.finished().paths.enumerated() { records[place].path += path }
        if let record = records.first(where: { !$0.isIncluded(under: head) }) {
            throw Failure(.data, "in partition \(partition), \(record.place) is not the one that was signed")
        }
        return records
    }

    private mutating func nextRecord(of cursor: any Cursor, in segment: SegmentTree) throws -> LogRecord {
        while let entry = try cursor.next() {
            if case .record(let record) = entry { return record }
            hasLosses = true
        }
        throw Failure(.data, "\(segment.location.path) has fewer records than were signed")
    }

    private mutating func choose(
        _ places: [Int], among records: [LogRecord], of historyTopic: HistoryTopic, at subtree: Range<Int64>
    ) throws {
        guard !places.isEmpty else { return }
        var hasher = LeafHasher(historyTopic)
        let tree = MerkleTree(leaves: records.map { hasher.hash($0) }, proving: places.map(Int64.init))
        for (place, path) in zip(places, tree.finished().paths) {
            var record = records[place]
            record.key = nil
            chosen.append(
                Evidence.Record(
                    historyTopic: historyTopic, record: record, index: subtree.lowerBound + Int64(place), path: path))
            chosenBytes += (record.value?.count ?? 0) + path.count * Digest.byteCount
        }
        guard chosenBytes <= Evidence.bytesMax else { throw Evidence.tooLarge }
    }
}
