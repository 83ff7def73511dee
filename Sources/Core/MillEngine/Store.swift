import MillEncoding
import MillMessages
import MillRules

package enum StoreFault: Error, Equatable, Sendable {
    /// The files are wrong but the disk may be fine, so the store is thrown away and rebuilt.
    case damaged(String)
    /// The store is sound, but the state topic is no longer the one that it was made from. It may be the only copy of
    /// its keys, so it is set aside before it is rebuilt.
    case diverged(String)
    /// The disk is full or failing, so the worker must stop.
    case failing(String)
}

/// One partition's local copy of its state. It is a cache of the state topic.
package protocol Store: AnyObject {
    /// Starts to open the store, which checks all of its contents. While this returns true, a read would block.
    func isOpening() throws(StoreFault) -> Bool
    /// Periodically checks all of its contents in the background, and throws any fault that was found.
    func scrub(at now: Duration) throws(StoreFault)

    /// Reads see every write that `isWriting` has reported as finished, and perhaps the one under way. A read that
    /// damage would make wrong throws.
    func metadata() throws(StoreFault) -> StoreMetadata?
    /// Appends the key's value, or nothing if it has none. No value is empty.
    func read(_ key: KeyID, onto value: inout Bytes) throws(StoreFault)
    /// Keys that were stored with challenges but no attestation, oldest first. An entry can be stale: check the key's
    /// current version before expiring it.
    func unattested(changedThrough offset: Int64, limit: Int) throws(StoreFault) -> [KeyVersion]

    /// Starts one atomic write. Only one may be under way.
    func begin(_ write: StoreWrite)
    /// Polls the write that `begin` started. The first call after it has finished makes it visible to reads, or throws
    /// if it failed.
    func isWriting() throws(StoreFault) -> Bool
    /// Leaves it empty. No write may be under way.
    func discard() throws(StoreFault)
    /// The same, but what it held is kept where an operator can find it.
    func setAside() throws(StoreFault)

    /// A temporary file for sorting more than fits in memory. It is deleted with the last reference.
    func scratch() throws(StoreFault) -> any Scratch
}

extension Store {
    package func value(of key: KeyID) throws(StoreFault) -> Bytes? {
        var value = Bytes()
        try read(key, onto: &value)
        return value.isEmpty ? nil : value
    }

    func header(of key: KeyID) throws(StoreFault) -> KeyState.KeyHeader? {
        try value(of: key).map { value throws(StoreFault) in try KeyState.KeyHeader(stored: value[...]) }
    }

    /// For a store that writes at once.
    package func write(_ write: StoreWrite) throws(StoreFault) {
        begin(write)
        let isUnfinished = try isWriting()
        precondition(!isUnfinished, "this store writes on another thread")
    }

    /// For a temporary store, whose metadata nothing reads.
    package func write(_ keys: PackedKeyRecords) throws(StoreFault) {
        try write(StoreWrite(keys: keys, metadata: StoreMetadata()))
    }
}

extension KeyState.KeyHeader {
    init(stored value: ByteSlice) throws(StoreFault) {
        do { try self.init(of: value) } catch { throw .damaged("a key's record cannot be read") }
    }
}

package protocol Scratch: AnyObject {
    func append(_ bytes: Bytes) throws(StoreFault)
    func read(_ range: Range<Int>) throws(StoreFault) -> Bytes
}

package struct StoreWrite: Sendable {
    /// Each at most once. In the order of their IDs they are many times faster to write. An empty value deletes its
    /// key.
    package var keys: PackedKeyRecords
    /// Versions that `unattested` need not report again.
    package var swept: [KeyVersion]
    package var metadata: StoreMetadata
    /// Whether this is a slice of a restore, which goes through the IDs once, in order. Checkpoints write scattered
    /// keys, over and over.
    package var isRestoring: Bool

    package init(keys: PackedKeyRecords, swept: [KeyVersion] = [], metadata: StoreMetadata, isRestoring: Bool = false) {
        self.keys = keys
        self.swept = swept
        self.metadata = metadata
        self.isRestoring = isRestoring
    }
}
