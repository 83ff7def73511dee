import MillEncoding
import MillMessages
import MillRules

/// The first half of a restore: reads the state topic on from where a store left off, and changes nothing yet.
final class StateReader {
    static let otherStateTopicEpoch = StoreFault.diverged(
        "it was made from a state topic that has since been recreated or repaired")

    /// The store's metadata, updated with the checkpoints, policies and gaps that have been read since.
    private(set) var metadata: StoreMetadata
    private(set) var recordsRead = 0
    /// The offset after the newest job whose effect has been read.
    private(set) var jobsCovered: Int64 = 0
    /// Whether it has read that jobs were skipped which the store's checkpoint does not cover, or know to be skipped.
    private(set) var hasNewGap = false
    private let stored: StoreMetadata?
    private let store: any Store
    private var versions: VersionSorter
    /// Checkpoint records that have no tombstone.
    private var liveCheckpoints: Set<Int64> = []
    /// Where the record of `metadata.checkpoint` stands in the state topic, once it has been read.
    private var checkpointPosition: Int64?

    init(into store: any Store, sortBytes: Int) throws(StoreFault) {
        self.store = store
        stored = try store.metadata()
        metadata = stored ?? StoreMetadata()
        versions = VersionSorter(spillingTo: store, runBytes: sortBytes)
        if let checkpoint = metadata.checkpoint { liveCheckpoints = [checkpoint.offset] }
    }

    /// The offset to read from. Nil for the topic's oldest record.
    var start: Int64? { metadata.statePosition > 0 ? metadata.statePosition : nil }

    /// Whether it has read a checkpoint that the store lacks.
    var hasNewCheckpoint: Bool { metadata.checkpoint != stored?.checkpoint }

    /// Whether some writer is in the middle of a checkpoint, or has died there.
    var hasUnfinishedCheckpoint: Bool { liveCheckpoints.count > 1 || jobsCovered > metadata.checkpoint?.offset ?? 0 }

    func read(_ record: LogRecord) throws(PartitionState.PartitionError) {
        recordsRead += 1
        let key: StateKey
        let content: StateRecord?
        do throws(Unreadable) {
            key = try StateKey(record.key)
            content = try record.value.map { value throws(Unreadable) in try StateRecord(key: key, value: value) }
        } catch {
            throw .stop(.unreadableState(error))
        }
        switch (key, content) {
        case (.key(let version), _):
            if content != nil { jobsCovered = max(jobsCovered, min(version.lastOffset, .max - 1) + 1) }
            do { try versions.add(version, value: (record.value ?? [])[...]) } catch { throw .store(error) }
        case (.checkpoint(let offset), nil): liveCheckpoints.remove(offset)
        case (.checkpoint(let offset), let content?):
            liveCheckpoints.insert(offset)
            jobsCovered = max(jobsCovered, offset)
            metadata.apply(content)
            if metadata.checkpoint?.offset == offset { checkpointPosition = record.offset }
        case (_, let content?):
            if case .gap(let gap) = content, gap.offsets.upperBound > stored?.checkpoint?.offset ?? 0 {
                hasNewGap = hasNewGap || stored?.gaps.contains(gap) != true
            }
            metadata.apply(content)
        case (_, nil): return
        }
    }

    /// `end` must be the topic's live end: an offset fixed earlier can lie between a record that compaction has since
    /// removed and the one that replaced it.
    func finish(at end: Int64, sliceKeys: Int, isRestoring: Bool = true) throws(StoreFault) -> StateMerge {
        if let ours = stored?.checkpoint {
            // A store's position is never past its checkpoint's record, which is deleted only after a later one is
            // written.
            guard checkpointPosition != nil else { throw .diverged("it is ahead of the state topic") }
            guard metadata.checkpoint?.stateTopicEpoch == ours.stateTopicEpoch else { throw Self.otherStateTopicEpoch }
        }
        metadata.dropEarlierPolicies()
        let obsolete = liveCheckpoints.sorted().filter { $0 != metadata.checkpoint?.offset }
        return StateMerge(
            try versions.finish(), into: store, stored: stored, metadata: metadata, position: checkpointPosition ?? end,
            sliceKeys: sliceKeys, isRestoring: isRestoring, replaced: obsolete.map { .checkpoint(offset: $0) })
    }
}
