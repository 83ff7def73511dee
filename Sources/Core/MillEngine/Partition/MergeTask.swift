/// Carries out a `StateMerge`, a short step at a time: each slice's tombstones, and then its write to the store.
final class MergeTask {
    let merge: StateMerge
    /// Whether the store has been given anything.
    private(set) var hasWritten = false
    /// It waits for its slice's tombstones, or a crash would leave them unwritten for good.
    private var unwritten: StoreWrite?
    private let store: any Store
    private let acks: AckTracker

    init(_ merge: StateMerge, into store: any Store, acks: AckTracker) {
        self.merge = merge
        self.store = store
        self.acks = acks
    }

    /// The next slice is merged only if `hasRoom`. It has finished when the store holds all that was merged.
    func advance(hasRoom: Bool, dirtyKeys: KeyTable = KeyTable()) throws(StoreFault) -> StepResult<StateMerge> {
        if let write = unwritten {
            guard acks.isStateAcknowledged, try !store.isWriting() else { return .waited }
            store.begin(write)
            unwritten = nil
            hasWritten = true
            return .madeProgress
        }
        guard hasRoom else { return .waited }
        guard let slice = try merge.nextSlice(takingPointsFrom: dirtyKeys) else {
            return try store.isWriting() ? .waited : .finished(merge)
        }
        for key in slice.replaced { acks.writeTombstone(key) }
        unwritten = slice.write
        return .madeProgress
    }
}
