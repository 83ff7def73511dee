import MillEncoding
import MillMessages
import MillRules
import MillStorage
import MillSystem
import Synchronization

/// Takes each partition's state as its audit ends. The directory's snapshot changes only at `commit`, and all at once.
package final class SnapshotWriter: Sendable {
    private let directory: String
    private let namespace: Namespace
    private let previous: Digest?
    private let replaced: SnapshotIndex?
    private let lock: DirectoryLock
    private let parts: Mutex<[SnapshotIndex.Part?]>

    package init(at directory: String, of history: any History, after previous: Snapshot?) throws {
        self.directory = directory
        namespace = history.namespace
        self.previous = previous?.digest
        lock = try DirectoryLock(toWrite: directory)
        replaced = fileExists(SnapshotIndex.path(in: directory)) ? try SnapshotIndex(in: directory) : nil
        if let replaced {
            try history.requireNamespace(
                replaced.namespace, partitions: Int32(replaced.parts.count), of: "the snapshot \(directory)")
        }
        parts = Mutex(Array(repeating: nil, count: Int(history.partitions)))
    }

    deinit {
        for partition in parts.withLock({ $0.indices }) { try? removeTree(draft(of: Int32(partition))) }
    }

    func add(
        _ keys: DiskStore, under policy: PolicyInForce?, of partition: Int32, at position: AuditPosition,
        in tree: AuditedTree?
    ) throws {
        let isKnown = position.lostAt == nil
        let header = KeysFile.header(for: isKnown ? policy : nil)
        let file = try ChecksummedFile.Writer(.keys, header: header, draft: draft(of: partition))
        if isKnown {
            try keys.forEachKey { id, state in
                if !state.isForgotten(at: position.nextJob) {
                    try file.append { KeysFile.encode(id, state, onto: &$0) }
                }
            }
        }
        let part = SnapshotIndex.Part(position: position, keysDigest: try file.finish(), tree: tree)
        parts.withLock { $0[Int(partition)] = part }
    }

    /// Returns the new snapshot's digest.
    package func commit() throws -> Digest {
        let added = parts.withLock { $0 }
        if let partition = added.firstIndex(where: { $0 == nil }) {
            throw Failure(.configuration, "no snapshot was written: this release cannot replay partition \(partition)")
        }
        let index = SnapshotIndex(namespace: namespace, previous: previous, parts: added.compactMap { $0 })
        try refuseToLoseState(to: index)
        let names = index.parts.enumerated().map { $1.fileName(of: Int32($0)) }
        for (partition, name) in names.enumerated() {
            try moveFile(draft(of: Int32(partition)), to: "\(directory)/\(name)")
        }
        try index.write(in: directory)
        for name in Set(try listDirectory(directory)).subtracting(names)
        where name.hasPrefix("partition-") && name.hasSuffix(".keys") {
            try removeTree("\(directory)/\(name)")
        }
        return index.digest
    }

    /// After retention the snapshot that is there may be the only copy of its state.
    private func refuseToLoseState(to index: SnapshotIndex) throws(Failure) {
        for (partition, (old, new)) in zip(replaced?.parts ?? [], index.parts).enumerated()
        where new.position.nextJob < old.position.nextJob || (new.position.lostAt != nil && old.position.lostAt == nil)
        {
            throw Failure(
                .data,
                "no snapshot was written: the one in \(printable(directory)) knows more of partition \(partition). "
                    + "Go on from it with --from-snapshot, or write to another directory")
        }
    }

    private func draft(of partition: Int32) -> String { "\(directory)/partition-\(zeroPadded(partition, to: 4)).draft" }
}
