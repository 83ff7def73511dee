import MillEncoding
import MillEngine
import MillLMDB
import MillMessages
import MillRules

/// Writes a store's next commit. It adds each entry that it puts to the digest, and subtracts the one that it replaces.
/// If damage has left an older entry there, or hidden the entry, the wrong checksum is subtracted, or none. The digest
/// then still disagrees with the contents, so overwriting never masks damage.
struct TableWriter {
    /// Compaction commits after the shard that brings it to about this many dirty pages, since LMDB keeps their memory.
    private static let compactionPagesMax = 200

    private(set) var written: WriteResult
    private let tables: Tables
    private let checksum: Checksum
    /// Room for a value with its checksum, so that many values need one allocation.
    private var checksummed = Bytes()

    init(_ tables: Tables, after commit: CommitState) {
        self.tables = tables
        checksum = commit.digest.checksum
        written = WriteResult(commit: commit)
    }

    /// The first transaction has the whole write. Any further ones only compact, which changes no key's value.
    mutating func apply(_ write: StoreWrite, isTemporary: Bool) throws {
        let treeKeys = try tables.environment.read().count(of: tables.keys)
        let isJournalEmpty = written.commit.journal.isEmpty
        switch WritePlan(write, treeKeys: treeKeys, isJournalEmpty: isJournalEmpty, isTemporary: isTemporary) {
        case .direct:
            try inTransaction { try $0.record(write, in: $1) }
            written.scatteredKeys = write.keys.count
        case .journaled(let shards):
            written.run = written.commit.journal.nextRun
            written.commit.journal.nextRun += 1
            try inTransaction { writer, transaction in
                try writer.record(write, in: transaction)
                // A small write compacts here too, and so syncs once.
                let pagesMax = Self.compactionPagesMax - write.keys.count / WritePlan.keysInPage
                try writer.compact(shards, pagesMax: pagesMax, in: transaction)
            }
            while written.compactedShards.count < shards {
                try inTransaction { try $0.compact(shards, pagesMax: Self.compactionPagesMax, in: $1) }
            }
        }
    }

    /// Makes new buckets if the tree has more keys than the present ones are good for.
    mutating func resizeBuckets(beyond keyCountMax: Int) throws {
        guard try tables.environment.read().count(of: tables.keys) > keyCountMax else { return }
        let file = try DataFile(tables.environment)
        written.resizedBuckets = try StoreIndex(checking: file, against: written.commit, until: nil).buckets
    }

    /// Runs `body` in one LMDB transaction, writes the new digest, and commits.
    mutating func inTransaction(_ body: (inout TableWriter, WriteTransaction) throws -> Void) throws {
        let tables = tables
        try tables.environment.write { transaction in
            try tables.confirm(written.commit, isSeenBy: transaction)
            try body(&self, transaction)
            try transaction.put(MetadataTable.Name.digest.key, written.commit.digest.bytes, in: tables.metadata)
        }
    }

    // MARK: A write's steps

    private mutating func record(_ write: StoreWrite, in transaction: WriteTransaction) throws {
        for version in write.swept { try delete(StateKey.key(version).bytes, from: tables.unattested, transaction) }
        try write.keys.forEachEntry { entry in
            let id = entry.version.id
            let header = entry.value.isEmpty ? nil : try KeyState.KeyHeader(of: entry.value)
            if let run = written.run {
                if header?.isErased == true { try dropOlderValues(of: id, transaction) }
                try putInJournal(entry.value.span.bytes, at: Journal.JournalKey(run: run, id: id), transaction)
            } else {
                try putInTree(entry.value.span.bytes, under: id, transaction)
            }
            if let header, header.firstCountedOffset == nil {
                try put([], under: StateKey.key(entry.version).bytes, in: tables.unattested, transaction)
            }
        }
        try put(write.metadata.bytes, under: MetadataTable.Name.storeMetadata.key, in: tables.metadata, transaction)
        written.commit.metadata = write.metadata
    }

    /// Deletes an erased key's old values at once, without waiting for its shard to be compacted.
    private mutating func dropOlderValues(of id: KeyID, _ transaction: WriteTransaction) throws {
        try drainJournal(of: id...id, transaction) { _, _, _ in }
        try putInTree(RawSpan(), under: id, transaction)
        written.scatteredKeys += 1
    }

    /// Compacts until this write has done `shards` shards, or this transaction has changed about `pagesMax` pages.
    private mutating func compact(_ shards: Int, pagesMax: Int, in transaction: WriteTransaction) throws {
        var pages = 0
        while pages < pagesMax, written.compactedShards.count < shards {
            let shard = written.commit.journal.nextShard
            var moved = 0
            try drainJournal(of: KeyID.all(in: shard), transaction) { writer, id, value in
                try writer.putInTree(value, under: id, transaction)
                moved += 1
            }
            guard written.commit.journal.isEmpty(shard) else { throw JournalHeader.mismatch }
            written.commit.journal.nextShard &+= 1
            written.compactedShards.append(shard)
            pages += min(moved, try transaction.leafPageCount(of: tables.keys) / Journal.shardCount + 1)
        }
        try put(written.commit.journal.bytes, under: MetadataTable.Name.journal.key, in: tables.metadata, transaction)
    }

    // MARK: Entries

    /// An empty value deletes its key.
    private mutating func putInTree(_ value: RawSpan, under id: KeyID, _ transaction: WriteTransaction) throws {
        try withUnsafeBytes(of: id) { bytes in
            let key = bytes.bytes
            let old: UInt64?
            if value.isEmpty {
                old = try delete(id.bytes, from: tables.keys, transaction)
            } else {
                let checksums = try put(value, under: key, in: tables.keys, transaction)
                written.bucketChanges.append(.adding(key, checksum: checksums.new))
                old = checksums.old
            }
            if let old { written.bucketChanges.append(BucketSums.Change.adding(key, checksum: old).reversed) }
        }
    }

    private mutating func putInJournal(
        _ value: RawSpan, at journalKey: Journal.JournalKey, _ transaction: WriteTransaction
    )
        throws
    {
        let added = try withUnsafeBytes(of: journalKey) {
            try put(value, under: $0.bytes, in: tables.journal.table, transaction).new
        }
        written.commit.journal.add(added, to: journalKey.id.shard)
    }

    private mutating func drainJournal(
        of ids: ClosedRange<KeyID>, _ transaction: WriteTransaction,
        _ take: (inout TableWriter, KeyID, _ value: RawSpan) throws -> Void
    ) throws {
        let checksum = checksum
        try tables.journal.drain(ids, in: transaction) { journalKey, key, checksummed in
            try checksum.open(checksummed, under: key) { try take(&self, journalKey.id, $0) }
            written.commit.digest.remove(Checksum.stated(in: checksummed))
            written.commit.journal.remove(Checksum.stated(in: checksummed), from: journalKey.id.shard)
        }
    }

    mutating func put(_ value: Bytes, under key: Bytes, in table: Database, _ transaction: WriteTransaction) throws {
        _ = try put(value.span.bytes, under: key.span.bytes, in: table, transaction)
    }

    /// Returns the entry's checksum, and that of the one that it replaced.
    private mutating func put(_ value: RawSpan, under key: RawSpan, in table: Database, _ transaction: WriteTransaction)
        throws -> (new: UInt64, old: UInt64?)
    {
        let new = checksum.of(value, under: key)
        checksummed.removeAll(keepingCapacity: true)
        checksummed.append(atMost: value.byteCount + Checksum.byteCount) { writer in
            writer.put(value)
            writer.put(bigEndian: new)
        }
        var old: UInt64?
        try transaction.put(key, checksummed.span.bytes, in: table) { old = Checksum.stated(in: $0) }
        written.commit.digest.add(new)
        if let old { written.commit.digest.remove(old) }
        return (new, old)
    }

    /// Returns the checksum of the entry, if there was one.
    @discardableResult
    private mutating func delete(_ key: Bytes, from table: Database, _ transaction: WriteTransaction) throws -> UInt64?
    {
        guard let old = try transaction.get(key.span.bytes, in: table, Checksum.stated) else { return nil }
        try transaction.delete(key, in: table)
        written.commit.digest.remove(old)
        return old
    }
}
