import MillEncoding
import MillMessages
import MillRules

/// The second half of a restore: keeps the highest version of each key, a slice at a time so that other partitions
/// are served in between. Tombstones never decide which version that is.
final class StateMerge {
    struct Slice {
        /// Replaced versions that are still live in the state topic, because their owner died before writing their
        /// tombstones. Write those before the store's write, or an erased key's data would outlast the crash.
        var replaced: [StateKey]
        var write: StoreWrite
    }

    /// What the store holds once every slice so far has been written.
    private(set) var metadata: StoreMetadata
    private(set) var isFinished = false
    private var versions: SortedVersions
    private var replaced: [StateKey]
    /// The versions of the key being merged whose last record is not a tombstone.
    private var live: [Int64] = []
    private var lastSliceBytes = 0
    private let store: any Store
    private let stored: StoreMetadata?
    /// Where the next restore starts to read.
    private let position: Int64
    private let sliceKeys: Int
    /// False for the few keys that others have written while the partition is served.
    private let isRestoring: Bool

    init(
        _ versions: SortedVersions, into store: any Store, stored: StoreMetadata?, metadata: StoreMetadata,
        position: Int64, sliceKeys: Int, isRestoring: Bool, replaced: [StateKey]
    ) {
        self.versions = versions
        self.store = store
        self.stored = stored
        self.metadata = metadata
        self.position = position
        self.sliceKeys = sliceKeys
        self.isRestoring = isRestoring
        self.replaced = replaced
    }

    var isWarm: Bool { stored != nil }

    /// Nil when there is nothing more to write. A key that is the same in `dirtyKeys` keeps its precomputed points.
    func nextSlice(takingPointsFrom dirtyKeys: KeyTable = KeyTable()) throws(StoreFault) -> Slice? {
        guard !isFinished else { return nil }
        var keys = PackedKeyRecords(capacity: lastSliceBytes + lastSliceBytes / 8)
        defer { lastSliceBytes = keys.bytes.count }
        for _ in 0..<sliceKeys {
            guard let id = versions.nextKey else { break }
            try merge(id, into: &keys, dirtyKeys: dirtyKeys)
        }
        if versions.nextKey == nil {
            // Set only with the last slice, so that an interrupted restore reads everything again.
            metadata.statePosition = position
            isFinished = true
        }
        metadata.isPartlyRestored = !isFinished
        guard !isFinished || keys.count > 0 || !replaced.isEmpty || metadata != stored ?? StoreMetadata() else {
            return nil
        }
        defer { replaced = [] }
        let swept = try staleUnattested(limit: 2 * keys.count + 100)
        return Slice(
            replaced: replaced,
            write: StoreWrite(keys: keys, swept: swept, metadata: metadata, isRestoring: isRestoring))
    }

    /// An unattested key that last changed at or below this offset is forgotten as of the checkpoint.
    private var forgottenThrough: Int64 { (metadata.checkpoint?.offset ?? 0) - KeyState.unattestedOffsetsMax }

    /// Old entries of the store's list of unattested keys, whose keys have since changed or gone. Checkpoints sweep
    /// that list too, but a silent standby writes none.
    private func staleUnattested(limit: Int) throws(StoreFault) -> [KeyVersion] {
        guard !isRestoring else { return [] }
        var stale: [KeyVersion] = []
        for version in try store.unattested(changedThrough: forgottenThrough, limit: limit)
        where try storedHeader(of: version.id)?.lastOffset != version.lastOffset {
            stale.append(version)
        }
        return stale
    }

    private func isUnattested(_ stored: KeyState.KeyHeader?, _ read: PackedKeyRecords.Entry?) throws(StoreFault) -> Bool
    {
        guard stored?.firstCountedOffset == nil else { return false }
        guard let read else { return true }
        return try KeyState.KeyHeader(stored: read.value).firstCountedOffset == nil
    }

    private func storedHeader(of id: KeyID) throws(StoreFault) -> KeyState.KeyHeader? {
        isWarm ? try store.header(of: id) : nil
    }

    private func merge(_ id: KeyID, into keys: inout PackedKeyRecords, dirtyKeys: KeyTable) throws(StoreFault) {
        let old = try storedHeader(of: id)
        var newest: PackedKeyRecords.Entry?
        live.removeAll(keepingCapacity: true)
        if let old { live.append(old.lastOffset) }
        while versions.nextKey == id {
            let entry = try versions.take()
            live.removeAll { $0 == entry.version.lastOffset }
            guard !entry.value.isEmpty else { continue }
            live.append(entry.version.lastOffset)
            newest = entry
        }
        let highest = max(newest?.version.lastOffset ?? -1, old?.lastOffset ?? -1)
        for version in live where version < highest { replaced.append(.key(KeyVersion(id: id, lastOffset: version))) }

        if live.isEmpty, highest <= forgottenThrough, try isUnattested(old, newest) {
            // A checkpoint has expired it.
            if let old { keys.append(KeyVersion(id: id, lastOffset: old.lastOffset), value: []) }
            return
        }
        guard let newest, newest.version.lastOffset > old?.lastOffset ?? -1 else { return }
        if let number = dirtyKeys.number(of: id), dirtyKeys.encodedState(at: number) == newest.value {
            keys.append(number, of: dirtyKeys)
        } else {
            keys.append(newest.version, value: newest.value)
        }
        if old?.firstCountedOffset == nil,
            let firstCountedOffset = try KeyState.KeyHeader(stored: newest.value).firstCountedOffset
        {
            metadata.keys.total += 1
            if firstCountedOffset >= metadata.checkpoint?.offset ?? 0 { metadata.keys.ahead.append(firstCountedOffset) }
        }
    }
}
