import MillEngine
import MillLMDB
import MillMessages
import MillService
import MillWire

/// The layout of a store, which docs/formats.md describes. LMDB has no checksums, so each value ends with one:
/// a counter that a bad disk had lowered would let a stolen assertion in again.
final class Tables: Sendable {
    private static let format: UInt8 = 2
    /// It had no journal, and is otherwise the same. A release that knows only it must not open a store that has one.
    private static let formatWithoutJournal: UInt8 = 1
    private static let identityKey = Bytes("identity".utf8)
    static let progressKey = Bytes("progress".utf8)

    let environment: Environment
    let isSynced: Bool
    let facts: Database
    let keys: Database
    let journal: Journal
    /// The awaited versions by age, so that they can be forgotten without a scan.
    let awaited: Database

    init(directory: String, identity: String, isSynced: Bool) throws {
        self.isSynced = isSynced
        try makeDirectories(directory)
        environment = try Environment(
            directory: directory, databases: ["facts", "keys", "journal", "awaited"],
            access: isSynced ? .synced : .unsynced)
        (facts, keys, awaited) = (
            environment.database("facts"), environment.database("keys"), environment.database("awaited")
        )
        journal = Journal(table: environment.database("journal"))

        let ours = [Self.format] + identity.utf8
        let theirs = try environment.read().get(Self.identityKey, in: facts)
        guard let theirs, theirs != [Self.formatWithoutJournal] + identity.utf8 else {
            try environment.write { transaction in
                guard try theirs != nil || transaction.count(of: facts) + entryCount(in: transaction) == 0 else {
                    throw StoreFault.damaged("it does not say what it is a copy of")
                }
                try transaction.put(Self.identityKey, ours, in: facts)
                try JournalTally().put(in: facts, transaction)
            }
            return
        }
        guard theirs.first == Self.format || theirs.first == Self.formatWithoutJournal else {
            throw StoreFault.damaged("it has a format that this release does not know")
        }
        guard theirs == ours else {
            throw StoreFault.damaged("it is a copy of \(quoted(String(decoding: theirs.dropFirst(), as: UTF8.self)))")
        }
    }

    /// Only reading them all shows that no page has lost a key.
    func checkWhole(in reader: Transaction) throws {
        var (last, count): (KeyID?, Int) = (nil, 0)
        try reader.scan(keys) { key, value in
            try Self.checkEntry(key, value)
            let id = try Self.id(from: key)
            guard last.map({ $0 < id }) ?? true else { throw StoreFault.damaged("its keys are out of order") }
            (last, count) = (id, count + 1)
            return true
        }
        guard try count == reader.count(of: keys) else { throw StoreFault.damaged("some of its keys are missing") }
        let tally = try JournalTally(in: facts, reader)
        for stripe in Journal.Stripe.min ... .max { _ = try journal.places(in: stripe, of: tally, reader) }
    }

    func progress(in reader: Transaction) throws -> Progress? {
        guard let bytes = try reader.fact(named: Self.progressKey, in: facts) else {
            guard try entryCount(in: reader) == 0 else { throw StoreFault.damaged("it has keys, but no checkpoint") }
            return nil
        }
        guard let progress = try? Progress(bytes) else { throw StoreFault.damaged("its checkpoint cannot be read") }
        guard try entryCount(in: reader) >= progress.keys.total else { throw StoreFault.damaged("it has lost keys") }
        return progress
    }

    func journalIndex(in reader: Transaction) throws -> JournalIndex {
        let tally = try JournalTally(in: facts, reader)
        guard try tally.total == reader.count(of: journal.table) else { throw JournalTally.mismatch }
        return JournalIndex(tally)
    }

    func value(of key: KeyID, by index: inout JournalIndex, in reader: Transaction) throws -> Bytes? {
        let place = try index.place(of: key) { try journal.places(in: $0, of: JournalTally(in: facts, reader), reader) }
        if let place { return try journal.value(at: place, in: reader) }
        if let value = try reader.checkedValue(under: key, in: keys) { return value }
        // A key that damage has hidden could be attested again, with its counter back at 0.
        try withUnsafeBytes(of: key) { try reader.checkNeighbours(ofAbsent: $0.bytes, in: keys, Self.checkEntry) }
        return nil
    }

    func forEachValue(in reader: Transaction, _ visit: (KeyID, Bytes) throws -> Void) throws {
        let waiting = try reader.count(of: journal.table)
        precondition(waiting == 0, "only a temporary store can be listed")
        try reader.scan(keys) { key, value in
            let id = try Self.id(from: key)
            try visit(id, Checksum.removing(from: value, under: id))
            return true
        }
    }

    func awaited(changedThrough offset: Int64, limit: Int, in reader: Transaction) throws -> [KeyVersion] {
        var versions: [KeyVersion] = []
        try reader.scan(awaited) { key, _ in
            guard case .key(let version)? = try? StateKey(Bytes(copying: key)) else {
                throw StoreFault.damaged("its list of awaited keys cannot be read")
            }
            guard version.changedAt <= offset else { return false }
            versions.append(version)
            return versions.count < limit
        }
        return versions
    }

    /// For an entry of `keys`.
    static func checkEntry(_ key: RawSpan, _ sealed: RawSpan) throws {
        try Checksum.open(sealed, under: id(from: key)) { _ in }
    }

    private func entryCount(in reader: Transaction) throws -> Int {
        try reader.count(of: keys) + reader.count(of: journal.table)
    }

    private static func id(from key: RawSpan) throws(StoreFault) -> KeyID {
        guard key.byteCount == KeyID.byteCount else { throw .damaged("a key ID has \(key.byteCount) bytes") }
        return key.unsafeLoadUnaligned(as: KeyID.self)
    }
}
