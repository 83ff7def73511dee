/// Reads a run of one chain's segments. Each is checked against its digest before any of its records is returned.
final class SegmentCursor: Cursor {
    private(set) var position: Int64
    private let directory: String
    private let end: Int64
    private var links: ArraySlice<Archive.Link>
    private var open: (segment: Segment, end: Int64)?

    init(_ links: ArraySlice<Archive.Link>, in directory: String, from position: Int64, to end: Int64) {
        self.links = links
        self.directory = directory
        self.position = position
        self.end = end
    }

    func next() throws -> Entry? {
        while true {
            if let entry = try nextInOpenSegment() {
                guard entry.offsets.upperBound > position else { continue }
                defer { position = entry.offsets.upperBound }
                return entry.offsets.contains(position - 1) ? .lost(position..<entry.offsets.upperBound) : entry
            }
            guard let link = links.popFirst() else {
                position = max(position, end)
                return nil
            }
            open = (try verified(link), link.offsets.upperBound)
        }
    }

    private func nextInOpenSegment() throws -> Entry? {
        do {
            return try open.flatMap { try $0.segment.next(before: $0.end) }
        } catch {
            // This segment's end offset came from the next one's header, so the damage may be there.
            _ = try links.first.map(verified)
            throw error
        }
    }

    private func verified(_ link: Archive.Link) throws -> Segment {
        let file = try ChecksummedFile.Reader(.segment, at: "\(directory)/\(link.location.path)")
        try file.verify()
        guard file.digest == link.digest else { throw Damage(file.path, .altered) }
        return try Segment(file)
    }
}
