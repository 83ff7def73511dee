import MillEngine
import MillMessages

/// Which run of the journal has each key, as of one commit. It is in memory only.
struct JournalIndex: Sendable {
    /// For each shard, the lowest byte of a key's last run by a hash of its ID, which takes under a quarter of the
    /// memory. A byte is enough, since `WritePlan` leaves no key in the journal for more than 32 writes. If one ever
    /// stays for 256, or two IDs have the same 64-bit hash, it is not found in the run that this names, and the store
    /// is rebuilt.
    private var runs = [[Int: UInt8]](repeating: [:], count: Journal.shardCount)
    private var newestRun: Int64 = 0

    func journalKey(of id: KeyID) -> Journal.JournalKey? {
        let shard = Int(id.shard)
        guard !runs[shard].isEmpty, let lowestByte = runs[shard][Self.hash(id)] else { return nil }
        let age = UInt8(truncatingIfNeeded: newestRun) &- lowestByte
        return Journal.JournalKey(run: newestRun - Int64(age), id: id)
    }

    mutating func apply(_ written: WriteResult, of keys: PackedKeyRecords) {
        guard let run = written.run else { return }
        keys.forEachEntry { add(Journal.JournalKey(run: run, id: $0.version.id)) }
        for shard in written.compactedShards { runs[Int(shard)] = [:] }
    }

    /// Entries must be added oldest run first.
    mutating func add(_ journalKey: Journal.JournalKey) {
        runs[Int(journalKey.id.shard)][Self.hash(journalKey.id)] = UInt8(truncatingIfNeeded: journalKey.run)
        newestRun = journalKey.run
    }

    /// SipHash, under a key that is random in each process, since anyone can choose an ID.
    private static func hash(_ id: KeyID) -> Int {
        var hasher = Hasher()
        hasher.combine(id)
        return hasher.finalize()
    }
}
