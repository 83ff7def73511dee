import MillEncoding

/// One segment's part of an archive's tree: the roots of the perfect subtrees that cover its leaves.
///
/// No subtree reaches into another segment, so a proof needs no segment but its own, and the others may be deleted.
struct SegmentTree: Equatable {
    /// 256 leaves to a hash: the tree takes a thousandth of the archive's room, and a proof rehashes few records.
    private static let heightMax = 8
    /// Every JSON reader holds an index below this exactly.
    static let sizeMax: Int64 = 1 << 53

    let location: Segment.Location
    let segmentDigest: Digest
    /// The indexes of its leaves in the whole tree.
    let leaves: Range<Int64>
    var roots: [Digest] = []

    /// The leaves below each of `roots`.
    var subtrees: some Sequence<Range<Int64>> {
        sequence(state: leaves.lowerBound) { [end = leaves.upperBound] start -> Range<Int64>? in
            guard start < end else { return nil }
            let height = min(start.trailingZeroBitCount, (end - start).binaryLogarithm, Self.heightMax)
            defer { start += 1 << height }
            return start..<start + 1 << height
        }
    }
}

extension SegmentTree {
    init(_ location: Segment.Location, digest: Digest, leafHashes: [Digest], from first: Int64) {
        self.init(location: location, segmentDigest: digest, leaves: first..<first + Int64(leafHashes.count))
        roots = subtrees.map {
            MerkleTree(leaves: leafHashes[Int($0.lowerBound - first)..<Int($0.upperBound - first)]).root
        }
    }
}

extension MerkleTree {
    mutating func append(_ segment: SegmentTree) {
        precondition(segment.leaves.lowerBound == size, "a segment out of its place")
        for (subtree, root) in zip(segment.subtrees, segment.roots) {
            append(root, height: subtree.count.trailingZeroBitCount)
        }
    }
}
