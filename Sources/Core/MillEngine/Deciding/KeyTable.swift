import MillCrypto
import MillEncoding
import MillMessages
import MillRules

/// The keys that jobs have used since the last checkpoint began: fixed-size entries under an open-addressed index, and
/// their encoded states in an arena. No key is ever removed, so an entry keeps its number.
struct KeyTable {
    struct Entry {
        let id: KeyID
        /// The version that was there before the first change.
        let replaces: Int64?
        fileprivate(set) var lastOffset: Int64 = 0
        fileprivate(set) var isCounted = false
        fileprivate(set) var publicKey: P256PublicKey?
        /// Its place in `points`. They are always those of `publicKey`: another key's would make invalid signatures pass.
        fileprivate var pointsIndex: Int?
        /// Its part of `states`.
        fileprivate var state = ByteArena.Room()

        var version: KeyVersion { KeyVersion(id: id, lastOffset: lastOffset) }
    }

    /// Enough for a registered key with a UUID as its subject.
    fileprivate static let usualStateBytes = 232

    private(set) var entries = BlockArray<Entry>()
    private var states = ByteArena()
    /// The state that `read` last decoded.
    private var lastRead = Bytes()
    /// It means nothing, but keeps the compiler from dropping the reads of `warm`.
    private var warmedSum: UInt8 = 0
    /// Apart from the entries, so that a search touches less memory.
    private var points = BlockArray<PrecomputedPoints>()
    /// A hash table with linear probing, at most half full. A slot holds an entry's number, counted from 1, or else 0.
    private var slots: [UInt32] = []

    var count: Int { entries.count }

    func number(of id: KeyID) -> Int? {
        guard !slots.isEmpty, case let number = slots[slot(of: id)], number != 0 else { return nil }
        return Int(number) - 1
    }

    /// Reads the cache lines of a key's state and points. In a short loop over many keys the misses overlap, whereas
    /// each job would wait for its own.
    @inline(always)
    mutating func warm(at number: Int) {
        var sum = states.withSpan(of: entries[number].state) { Self.sumOfLines(in: $0) }
        if let index = entries[number].pointsIndex {
            sum &+= points.withSpan(at: index) { Self.sumOfLines(in: $0.bytes) }
        }
        warmedSum &+= sum
    }

    /// Touches each cache line of the first 256 bytes.
    @inline(always)
    private static func sumOfLines(in bytes: RawSpan) -> UInt8 {
        var sum: UInt8 = 0
        for line in 0...4 {
            sum &+= bytes.unsafeLoad(fromByteOffset: min(64 * line, bytes.byteCount - 1), as: UInt8.self)
        }
        return sum
    }

    /// Its texts are slices of a copy. Slices of `states` would have a whole block copied at the next change.
    mutating func read(at number: Int, into state: inout KeyState) {
        let room = entries[number].state
        if lastRead.count < room.count { lastRead = Bytes(repeating: 0, count: room.count) }
        _ = lastRead.overwrite(0..<room.count) { [states] writer in states.withSpan(of: room) { writer.put($0) } }
        var reader = ByteReader(lastRead[..<room.count])
        try! state.read(from: &reader)  // `set` has encoded it.
    }

    func precomputedPoints(at number: Int) -> PrecomputedPoints? { entries[number].pointsIndex.map { points[$0] } }

    /// Adds a check to a batch, with this key's points if it has any and the check is under it.
    @inline(always)
    func add(_ check: SignatureCheck, ofKeyAt number: Int, to verifier: SignatureVerifier) {
        guard let index = entries[number].pointsIndex, entries[number].publicKey.map(check.isBy) == true else {
            return verifier.add(check)
        }
        verifier.add(check, precomputed: points[index])
    }

    /// As the state topic holds it.
    func encodedState(at number: Int) -> ByteSlice { states[entries[number].state] }

    mutating func storedKey(at number: Int) -> StoredKey {
        var key = StoredKey(state: .unknown, precomputed: precomputedPoints(at: number))
        read(at: number, into: &key.state)
        return key
    }

    /// Adds a key that is not in the table, and returns its number.
    mutating func insert(_ id: KeyID, replacing version: Int64?, state: KeyState) -> Int {
        if 2 * (count + 1) > slots.count { growIndex() }
        entries.append(Entry(id: id, replaces: version))
        slots[slot(of: id)] = UInt32(count)
        set(at: count - 1, to: state)
        return count - 1
    }

    /// The key keeps its precomputed points, unless its public key changes.
    mutating func set(at number: Int, to state: KeyState) {
        let publicKey = state.registration?.publicKey
        var room = entries[number].state
        states.overwrite(&room, atMost: state.encodedBytesMax) { state.encode(with: &$0) }
        entries.update(at: number) { entry in
            if publicKey != entry.publicKey {
                entry.publicKey = publicKey
                entry.pointsIndex = nil
            }
            entry.lastOffset = state.lastOffset
            entry.isCounted = state.firstCountedOffset != nil
            entry.state = room
        }
    }

    /// They must be the points of the public key that it has now.
    mutating func keep(_ made: PrecomputedPoints, at number: Int) {
        if let index = entries[number].pointsIndex { return points.update(at: index) { $0 = made } }
        entries.update(at: number) { [index = points.count] in $0.pointsIndex = index }
        points.append(made)
    }

    /// The numbers of the keys that jobs have changed, in the order of their IDs.
    func changedKeys() -> [Int] {
        var order: [(rank: UInt64, number: Int)] = []
        order.reserveCapacity(count)
        for number in entries.indices where entries[number].lastOffset != entries[number].replaces {
            order.append((entries[number].id.leadingNumber, number))
        }
        order.sort { $0.rank != $1.rank ? $0.rank < $1.rank : entries[$0.number].id < entries[$1.number].id }
        return order.map(\.number)
    }

    /// The slot that has this key, or else the free one that it would take.
    private func slot(of id: KeyID) -> Int {
        let mask = slots.count - 1
        var slot = id.keyedHash & mask
        while slots[slot] != 0, entries[Int(slots[slot]) - 1].id != id { slot = (slot + 1) & mask }
        return slot
    }

    private mutating func growIndex() {
        slots = Array(repeating: 0, count: max(64, 4 * slots.count))
        for number in entries.indices { slots[slot(of: entries[number].id)] = UInt32(number + 1) }
    }
}

extension PackedKeyRecords {
    /// With room for this many of a table's keys, if they are of the usual size.
    init(keyCount: Int) {
        self.init(capacity: keyCount * (Header.size + KeyTable.usualStateBytes + StoredKey.pointsBytes))
    }

    /// Packs one of the table's keys, with its value as a store holds it.
    mutating func append(_ number: Int, of table: KeyTable) {
        let entry = table.entries[number]
        append(entry.version, valueBytes: entry.state.count + (entry.pointsIndex == nil ? 0 : StoredKey.pointsBytes)) {
            StoredKey.write(table.encodedState(at: number), table.precomputedPoints(at: number), with: &$0)
        }
    }
}
