import MillEncoding

/// The readers of archives and snapshots, on bytes instead of files. Each throws `Damage`, and none may trap.
package enum StoredForm: CaseIterable, Sendable {
    case archiveIndex, segment, tree, snapshotIndex, snapshotKeys

    /// Returns how many partitions, entries, segments or keys there were. A file's digest is checked last, so that a fuzzer
    /// gets past it.
    @discardableResult
    package func read(_ bytes: Bytes) throws -> Int {
        var count = 0
        switch self {
        case .archiveIndex: count = try ArchiveIndex(parsing: bytes, at: ArchiveIndex.fileName).parts.count
        case .snapshotIndex: count = try SnapshotIndex(parsing: bytes, at: SnapshotIndex.fileName).parts.count
        case .segment:
            let segment = try Segment(ChecksummedFile.Reader(.segment, bytes: bytes))
            while try segment.next(before: .max) != nil { count += 1 }
            try segment.file.verify()
        case .tree:
            let stored = TreeFile(try ChecksummedFile.Reader(.tree, bytes: bytes))
            var tree = MerkleTree()
            while let segment = try stored.next() {
                tree.append(segment)
                count += 1
            }
            try stored.file.verify()
        case .snapshotKeys:
            let keys = try KeysFile(ChecksummedFile.Reader(.keys, bytes: bytes))
            while try keys.next(changedBefore: .max) != nil { count += 1 }
            try keys.file.verify()
        }
        return count
    }
}
