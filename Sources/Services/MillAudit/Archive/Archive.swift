import MillEncoding
import MillMessages
import MillSystem

/// A history stored in a directory. Every record that it returns is covered, through a hash chain, by the index's
/// digest.
package struct Archive: History {
    /// A segment that the chain vouches for.
    struct Link {
        let location: Segment.Location
        let digest: Digest
        let offsets: Range<Int64>
    }

    /// The newest segments of a hash chain, back to its start or to the first break.
    private struct ChainTail {
        var links: [Link] = []
        /// Why the chain breaks before `links`. Segments that a snapshot covers may have been deleted on purpose.
        var damage: Damage?
        /// The digest of the segment before `links`, which is known even if that is gone.
        var previous = Digest.zero
    }

    package let hasCheapGapLookup = true
    let index: ArchiveIndex
    let directory: String
    private var tails: [HistoryTopic: [ChainTail]] = [:]

    /// Follows every chain by its headers, so that a missing or misplaced segment is named before a long replay.
    package init(at directory: String) throws {
        self.directory = directory
        index = try ArchiveIndex(in: directory)
        for historyTopic in HistoryTopic.allCases {
            tails[historyTopic] = try (0..<partitions).map { try follow(historyTopic, in: $0) }
        }
    }

    package var namespace: Namespace { index.namespace }
    package var partitions: Int32 { Int32(index.parts.count) }
    package var origin: String { "the archive \(directory)" }
    package var digest: Digest { index.digest }

    /// The path of a segment further past the index than an interrupted run can leave one. It shows that the index is
    /// an older copy.
    package var unindexedSegment: String? {
        (0..<partitions).lazy.flatMap { partition in
            HistoryTopic.allCases.map {
                Segment.Location(historyTopic: $0, partition: partition, number: index[$0, partition].segments + 2)
            }
        }.map { "\(directory)/\($0.path)" }.first(where: fileExists)
    }

    package func span(of historyTopic: HistoryTopic, in partition: Int32) -> Range<Int64> {
        let tail = tail(of: historyTopic, in: partition)
        let end = index[historyTopic, partition].end
        return (tail.damage == nil ? 0 : tail.links.first?.offsets.lowerBound ?? end)..<end
    }

    package func cursor(on historyTopic: HistoryTopic, in partition: Int32, from offset: Int64) throws -> any Cursor {
        let tail = tail(of: historyTopic, in: partition)
        let span = span(of: historyTopic, in: partition)
        if let damage = tail.damage, damage.kind != .missing || offset < span.lowerBound { throw damage }
        return SegmentCursor(
            tail.links.drop { $0.offsets.upperBound <= offset }, in: directory, from: offset, to: span.upperBound)
    }

    package func gaps(in partition: Int32, after _: KnownGaps) -> KnownGaps { index.parts[Int(partition)].gaps }

    func cursor(on link: Link) -> any Cursor {
        SegmentCursor([link], in: directory, from: link.offsets.lowerBound, to: link.offsets.upperBound)
    }

    /// Every segment that has not been deleted: by partition, jobs before verdicts, and the oldest first.
    func links() throws -> [Link] {
        try (0..<partitions).flatMap { partition in
            try HistoryTopic.allCases.flatMap { try intactTail(of: $0, in: partition).links }
        }
    }

    /// Nil if it has been deleted. The location must be one of this archive's.
    func link(at location: Segment.Location) throws -> Link? {
        let links = try intactTail(of: location.historyTopic, in: location.partition).links
        guard let first = links.first?.location.number, location.number >= first else { return nil }
        return links[Int(location.number - first)]
    }

    /// Whether the segment that a tree has hashed is one of this archive's, as far as its chain still shows.
    func continues(_ segment: SegmentTree) throws -> Bool {
        let location = segment.location
        guard (0..<partitions).contains(location.partition), location.number >= 1,
            case let count = index[location.historyTopic, location.partition].segments, location.number <= count
        else { return false }
        if let link = try link(at: location) { return link.digest == segment.segmentDigest }
        let tail = tail(of: location.historyTopic, in: location.partition)
        return location.number < count - Int64(tail.links.count) || tail.previous == segment.segmentDigest
    }

    /// Throws for any damage but the loss of the oldest segments.
    private func intactTail(of historyTopic: HistoryTopic, in partition: Int32) throws -> ChainTail {
        let tail = tail(of: historyTopic, in: partition)
        if let damage = tail.damage, damage.kind != .missing { throw damage }
        return tail
    }

    private func tail(of historyTopic: HistoryTopic, in partition: Int32) -> ChainTail {
        tails[historyTopic]?[Int(partition)] ?? ChainTail()
    }

    private func follow(_ historyTopic: HistoryTopic, in partition: Int32) throws -> ChainTail {
        let chain = index[historyTopic, partition]
        var tail = ChainTail()
        var digest = chain.head
        var end = chain.end
        var successor: Segment?
        do {
            for number in stride(from: chain.segments, through: 1, by: -1) {
                let location = Segment.Location(historyTopic: historyTopic, partition: partition, number: number)
                let segment = try Segment(ChecksummedFile.Reader(.segment, at: "\(directory)/\(location.path)"))
                guard segment.header.location == location else {
                    throw try segment.file.fault(.misplaced(segment.header.location.path))
                }
                guard segment.file.digest == digest, segment.header.start <= end else {
                    // The damage may be in the next segment's header, which holds this one's digest.
                    try successor?.file.verify()
                    throw try segment.file.fault(
                        .notListed(by: successor?.file.path ?? ArchiveIndex.path(in: directory)))
                }
                tail.links.append(Link(location: location, digest: digest, offsets: segment.header.start..<end))
                digest = segment.header.previous
                end = segment.header.start
                successor = segment
            }
            guard digest == .zero else { throw try successor?.file.fault(.malformed) ?? Damage(directory, .malformed) }
        } catch let damage as Damage {
            tail.damage = damage
        }
        tail.links.reverse()
        tail.previous = digest
        return tail
    }
}
