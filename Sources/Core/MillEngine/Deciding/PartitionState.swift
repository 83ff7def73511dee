import MillCrypto
import MillEncoding
import MillMessages
import MillRules

/// One partition's state as of its next offset: the keys used since the last checkpoint, layered over a store.
package final class PartitionState {
    package enum PartitionError: Error, Equatable {
        case stop(StopReason)
        case store(StoreFault)
    }

    package var partitionContext: PartitionContext
    /// Once it is set, no further job is decided and `nextOffset` stays.
    package var error: PartitionError?
    package private(set) var nextOffset: Int64
    package private(set) var keyCount: KeyCount
    /// The last job of the checkpoint that it resumed from.
    var resumedAfter: JobFingerprint?
    /// The last job that has been decided since.
    var lastJob: JobFingerprint?
    /// Whether that checkpoint was made on another cluster, whose offsets an operator says this one has kept.
    package var isOnMirror = false
    private let gaps: [Gap]
    private let store: (any Store)?
    /// A key's number in it holds until the next `beginFlush`.
    private var dirty = KeyTable()
    /// What `dirty` was when the checkpoint under way began.
    private var flushing = KeyTable()
    /// The value of the key that was last read from the store. That key's texts are slices of it.
    private var value = Bytes()

    /// Resumes from `metadata`, whose keys are in `store`. With no store, every key stays in memory.
    package init(
        _ partitionContext: PartitionContext, store: (any Store)? = nil, from metadata: StoreMetadata = StoreMetadata()
    ) {
        self.partitionContext = partitionContext
        self.store = store
        keyCount = metadata.keys
        gaps = metadata.gaps
        resumedAfter = metadata.checkpoint?.lastJob
        nextOffset = metadata.resumeOffset
    }

    /// Keys that were only read count too, since they take as much memory.
    package var dirtyCount: Int { dirty.count }
    var unstoredCount: Int { dirty.count + flushing.count }

    package func gap(at offset: Int64) -> Gap? { gaps.gap(at: offset) }

    package func key(_ id: KeyID) throws(StoreFault) -> StoredKey? {
        if let number = dirty.number(of: id) { return dirty.storedKey(at: number) }
        return try keyAsOfLastFlush(id)
    }

    /// Transaction markers take offsets too, so the end of a partition can be past its last record.
    package func reachEnd(at offset: Int64) {
        if error == nil { nextOffset = max(nextOffset, offset) }
    }

    /// Returns the dirty keys. They stay readable here until `endFlush` says that the store has them.
    func beginFlush() -> KeyTable {
        precondition(flushing.count == 0, "two checkpoints at once")
        flushing = exchange(&dirty, with: KeyTable())
        return flushing
    }

    func endFlush() { flushing = KeyTable() }

    /// Drops the keys for which the store has been given a version at least as new, by another worker's checkpoint.
    /// The others now replace whichever version it has.
    func dropStoredKeys() throws(StoreFault) {
        var kept = KeyTable()
        for number in dirty.changedKeys() {
            let version = dirty.entries[number].version
            let stored = try store?.header(of: version.id)?.lastOffset
            guard stored ?? -1 < version.lastOffset else { continue }
            let key = dirty.storedKey(at: number)
            if stored == nil, key.state.isForgotten(at: nextOffset) { continue }
            let new = kept.insert(version.id, replacing: stored, state: key.state)
            if let points = key.precomputed { kept.keep(points, at: new) }
        }
        dirty = kept
    }

    /// The checkpoint that would cover every job so far.
    package func checkpoint(clusterID: String) -> Checkpoint {
        Checkpoint(
            offset: nextOffset, keyCount: keyCount.count(below: nextOffset),
            policyRevision: partitionContext.inForce?.policy.revision, stateTopicEpoch: nil, clusterID: clusterID)
    }

    /// Brings the key into `dirty`, and returns its number. Nil if it is unknown.
    func load(_ id: KeyID) throws(StoreFault) -> Int? {
        if let number = dirty.number(of: id) { return number }
        guard let stored = try keyAsOfLastFlush(id) else { return nil }
        let number = dirty.insert(id, replacing: stored.state.lastOffset, state: stored.state)
        if stored.state.registration != nil, let points = stored.precomputed { dirty.keep(points, at: number) }
        return number
    }

    /// Lends `dirty` for one access, and in place.
    @inline(always)
    func withKeys<Result>(_ use: (inout KeyTable) -> Result) -> Result { use(&dirty) }

    /// Counts a key that a job has made part of the partition's key count.
    func countKey() { keyCount.total += 1 }

    func advance(past offset: Int64) {
        let next = exchange(&nextOffset, with: offset + 1)
        precondition(offset >= next, "offset \(offset) was decided twice")
    }

    /// The key without the changes in `dirty`: from the checkpoint under way, or else from the store.
    private func keyAsOfLastFlush(_ id: KeyID) throws(StoreFault) -> StoredKey? {
        if let number = flushing.number(of: id) { return flushing.storedKey(at: number) }
        value.removeAll(keepingCapacity: true)
        try store?.read(id, onto: &value)
        return value.isEmpty ? nil : try StoredKey(value)
    }
}
