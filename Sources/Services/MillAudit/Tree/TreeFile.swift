import MillEncoding

/// Reads a signed archive's tree: its segments' parts, in the order of archiving. docs/formats.md has the layout.
final class TreeFile {
    /// Bounds one segment's roots in memory, at 32 MiB. A segment of an unsigned archive is closed only by its size,
    /// about 16 MiB, and this allows for half a bit a record.
    private static let segmentLeavesMax: Int64 = 1 << 28

    let file: ChecksummedFile.Reader
    private var size: Int64 = 0

    static func path(in directory: String) -> String { "\(directory)/tree" }

    init(_ file: ChecksummedFile.Reader) { self.file = file }

    convenience init(in directory: String) throws {
        self.init(try ChecksummedFile.Reader(.tree, at: Self.path(in: directory)))
        try file.verify()
    }

    /// Nil after the last, and at a segment that ends past `sizeMax`, whose roots are not read.
    func next(within sizeMax: Int64 = .max) throws -> SegmentTree? {
        guard var segment = try file.next(decodeHeading), segment.leaves.upperBound <= sizeMax else { return nil }
        for _ in segment.subtrees {
            guard let root = try file.next({ try $0.digest() }) else { throw try file.fault(.malformed) }
            segment.roots.append(root)
        }
        size = segment.leaves.upperBound
        return segment
    }

    private func decodeHeading(_ reader: inout ByteReader) throws -> SegmentTree? {
        let location = try Segment.Location(from: &reader)
        let digest = try reader.digest()
        let count = try reader.integer(Int64.self)
        guard (0...Self.segmentLeavesMax).contains(count), count < SegmentTree.sizeMax - size else { return nil }
        return SegmentTree(location: location, segmentDigest: digest, leaves: size..<size + count)
    }
}

extension SegmentTree {
    func write(to file: ChecksummedFile.Writer) throws {
        try file.append { bytes in
            location.encode(onto: &bytes)
            bytes.append(digest: segmentDigest)
            bytes.append(bigEndian: Int64(leaves.count))
        }
        for root in roots { try file.append { $0.append(digest: root) } }
    }
}
