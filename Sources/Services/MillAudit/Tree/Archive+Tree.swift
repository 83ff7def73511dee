import MillEncoding
import MillSystem

/// How an archive's segments fit its tree.
extension Archive {
    /// The parts of the stored tree that the checkpoint covers. Throws a finding unless they give its root, and each
    /// belongs to one of this archive's segments, in the order of its chain.
    func segmentTrees(under head: TreeHead) throws -> [SegmentTree] {
        let file = try TreeFile(in: directory)
        var tree = MerkleTree()
        var segments: [SegmentTree] = []
        var order = SegmentOrder()
        while let segment = try file.next(within: head.size) {
            guard try continues(segment) else {
                throw Failure(.finding, "the archive does not have the \(segment.location.path) that was signed")
            }
            guard order.admit(segment.location) else {
                throw Failure(.finding, "the archive's tree has \(segment.location.path) twice, or after a later one")
            }
            tree.append(segment)
            segments.append(segment)
        }
        guard tree.size == head.size, tree.root == head.root else {
            throw Failure(.finding, "the archive's tree is not the one that its checkpoint states")
        }
        return segments
    }

    /// Nil if the tree is smaller, or if that size lies within a deleted segment.
    func root(ofFirst size: Int64, in segments: [SegmentTree]) throws -> Digest? {
        var tree = MerkleTree()
        for segment in segments where segment.leaves.lowerBound < size {
            if segment.leaves.upperBound <= size {
                tree.append(segment)
            } else if let link = try self.link(at: segment.location) {
                for hash in try leafHashes(of: link).prefix(Int(size - tree.size)) { tree.append(hash) }
            }
        }
        return tree.size == size ? tree.root : nil
    }

    func leafHashes(of link: Link) throws -> [Digest] {
        var hasher = LeafHasher(link.location.historyTopic)
        var hashes: [Digest] = []
        let cursor = cursor(on: link)
        while let record = try cursor.nextRecord() { hashes.append(hasher.hash(record)) }
        return hashes
    }
}

extension [Archive.Link] {
    /// Visits each partition's segments in order, several partitions at once, with a progress bar.
    func forEach(threads: Int, _ visit: @escaping @Sendable (Archive.Link) throws -> Void) throws {
        let byPartition = Dictionary(grouping: self, by: \.location.partition)
        let pool = PartitionPool(threads: threads, work: Int64(count), unit: "segments")
        _ = try pool.map(byPartition.keys.sorted()) { partition, pool in
            for link in byPartition[partition] ?? [] {
                try visit(link)
                try pool.advance(by: 1)
            }
        }
    }
}
