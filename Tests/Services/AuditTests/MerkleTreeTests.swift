import MillAudit
import MillCrypto
import MillEncoding
import MillFixtures
import XCTest

final class MerkleTreeTests: XCTestCase {
    /// MTH and PATH as RFC 6962 defines them, in section 2.1.
    private func definition(_ leaves: ArraySlice<Digest>, index: Int = -1) -> (root: Digest, path: [Digest]) {
        guard leaves.count > 1 else { return (leaves.first ?? SHA256.hash([]), []) }
        var split = 1
        while 2 * split < leaves.count { split *= 2 }
        let left = definition(leaves.prefix(split), index: index)
        let right = definition(leaves.dropFirst(split), index: index - split)
        let root = SHA256.hash(([1] + left.root.bytes + right.root.bytes)[...])
        return (root, index < split ? left.path + [right.root] : right.path + [left.root])
    }

    private func leaves(_ count: Int, _ random: inout SeededRandom) -> [Digest] {
        (0..<count).map { _ in Digest(random.bytes(32))! }
    }

    func testRootsAndPathsAreThoseOfTheDefinition() {
        var random = SeededRandom(seed: 1)
        for size in Array(0...40) + [255, 256, 257, 1000] {
            let leaves = leaves(size, &random)
            let proven = leaves.indices.filter { _ in random.oneIn(1 + size / 10) }
            let (root, paths) = MerkleTree(leaves: leaves, proving: proven.map(Int64.init)).finished()
            XCTAssertEqual(root, definition(leaves[...]).root, "\(size)")
            XCTAssertEqual(paths, proven.map { definition(leaves[...], index: $0).path }, "\(size)")
        }
    }

    func testSubtreesStandForTheirLeaves() {
        var random = SeededRandom(seed: 2)
        for _ in 0..<100 {
            let leaves = leaves(1 + random.below(200), &random)
            var tree = MerkleTree()
            while case let start = Int(tree.size), start < leaves.count {
                var height = random.below(min(start.trailingZeroBitCount, 6) + 1)
                while start + 1 << height > leaves.count { height -= 1 }
                tree.append(definition(leaves[start..<start + 1 << height]).root, height: height)
            }
            XCTAssertEqual(tree.root, definition(leaves[...]).root)
        }
    }

    func testAPathHoldsOnlyAtItsIndexAndWithItsLength() {
        var random = SeededRandom(seed: 3)
        for size in 1...20 {
            let leaves = leaves(size, &random)
            for index in leaves.indices {
                let (root, path) = definition(leaves[...], index: index)
                func holds(at claimed: Int, _ path: [Digest]) -> Bool {
                    MerkleTree.root(from: leaves[index], at: Int64(claimed), size: Int64(size), path: path[...]) == root
                }
                XCTAssertEqual(((-1...2 * size) + [.max, .min]).filter { holds(at: $0, path) }, [index])
                XCTAssertFalse(holds(at: index, path + [root]) || holds(at: index, [root] + path))
                XCTAssertEqual(holds(at: index, path.dropLast()), path.isEmpty)
            }
        }
    }
}
