import MillCrypto
import MillEncoding

/// An RFC 6962 Merkle tree that is built from left to right. It keeps one hash for each level, and the audit paths of
/// the leaves that it was asked to prove.
package struct MerkleTree {
    /// A perfect subtree that has no parent yet.
    private struct Subtree {
        let height: Int
        let hash: Digest
        /// The places in `proven` of the leaves below it.
        let proven: Range<Int>
    }

    package private(set) var size: Int64 = 0
    private let proven: [Int64]
    private var paths: [[Digest]]
    /// The highest first.
    private var subtrees: [Subtree] = []

    /// `indexes` must be in rising order.
    package init(proving indexes: [Int64] = []) {
        proven = indexes
        paths = Array(repeating: [], count: indexes.count)
    }

    package init(leaves: some Sequence<Digest>, proving indexes: [Int64] = []) {
        self.init(proving: indexes)
        for leaf in leaves { append(leaf) }
    }

    /// Adds a leaf's hash, or the root of 2^`height` leaves. The path of a leaf among those starts above that root.
    package mutating func append(_ hash: Digest, height: Int = 0) {
        precondition(size.trailingZeroBitCount >= height, "a subtree that is not aligned")
        size += 1 << height
        let first = subtrees.last?.proven.upperBound ?? 0
        var end = first
        while end < proven.count, proven[end] < size { end += 1 }
        var subtree = Subtree(height: height, hash: hash, proven: first..<end)
        while subtrees.last?.height == subtree.height { subtree = join(subtrees.removeLast(), subtree) }
        subtrees.append(subtree)
    }

    package var root: Digest { finished().root }

    /// The root, and the audit path of each proven leaf from the leaf up.
    package func finished() -> (root: Digest, paths: [[Digest]]) {
        var tree = self
        guard var right = tree.subtrees.popLast() else { return (SHA256.hash([]), paths) }
        while let left = tree.subtrees.popLast() { right = tree.join(left, right) }
        return (right.hash, tree.paths)
    }

    private mutating func join(_ left: Subtree, _ right: Subtree) -> Subtree {
        for place in left.proven { paths[place].append(right.hash) }
        for place in right.proven { paths[place].append(left.hash) }
        return Subtree(
            height: left.height + 1, hash: Self.nodeHash(left.hash, right.hash),
            proven: left.proven.lowerBound..<right.proven.upperBound)
    }
}

extension MerkleTree {
    // The prefixes keep a node from passing for a leaf.
    private static let leafPrefix: Bytes = [0]
    private static let nodePrefix: Bytes = [1]

    package static func leafHash(_ leaf: Span<UInt8>) -> Digest { SHA256.hash(leafPrefix.span, leaf) }

    static func nodeHash(_ left: Digest, _ right: Digest) -> Digest {
        withUnsafeBytes(of: (left, right)) { children in
            let children = children.assumingMemoryBound(to: UInt8.self)
            return SHA256.hash(nodePrefix.span, children.span)
        }
    }

    /// The root that an audit path leads to. Nil if a tree of that size has no such leaf, or a path of another length.
    package static func root(from leaf: Digest, at index: Int64, size: Int64, path: ArraySlice<Digest>) -> Digest? {
        guard index >= 0, index < size else { return nil }
        guard size > 1 else { return path.isEmpty ? leaf : nil }
        guard let sibling = path.last else { return nil }
        let split = Int64(1) << (size - 1).binaryLogarithm
        if index < split {
            return root(from: leaf, at: index, size: split, path: path.dropLast()).map { nodeHash($0, sibling) }
        }
        return root(from: leaf, at: index - split, size: size - split, path: path.dropLast())
            .map { nodeHash(sibling, $0) }
    }
}

extension Int64 {
    /// Rounded down, of a positive number.
    var binaryLogarithm: Int { bitWidth - 1 - leadingZeroBitCount }
}
