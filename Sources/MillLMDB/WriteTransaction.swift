import CMillLMDB
import MillWire

/// Lives for one call of `Environment.write`. Writing keys in their order is many times faster than not.
package final class WriteTransaction: Transaction {
    /// A cursor stays on its page, which the next key in order often shares. LMDB frees it with the transaction.
    private struct Cursor {
        let database: Database
        let handle: OpaquePointer
        /// No key in the database is after this one.
        var bound: Bytes
    }

    @exclusivity(unchecked) private var cursors: [Cursor] = []

    init(_ environment: Environment) throws(LMDBError) { try super.init(environment, flags: 0) }

    package func put(_ key: some StoredBytes, _ value: some StoredBytes, in database: Database) throws(LMDBError) {
        try key.lend { key throws(LMDBError) in
            try value.lend { value throws(LMDBError) in try put(key, value, in: database) }
        }
    }

    /// A key past the last is appended, which needs no search and leaves pages full, not half full.
    package func put(_ key: RawSpan, _ value: RawSpan, in database: Database) throws(LMDBError) {
        let index = try cursor(for: database)
        var (stored, value) = (MDB_val(key), MDB_val(value))
        let transaction = pointer
        let isPastLast = cursors[index].bound.withUnsafeBytes {
            var bound = MDB_val($0)
            return $0.isEmpty || mdb_cmp(transaction, database.handle, &stored, &bound) > 0
        }
        let flags = UInt32(isPastLast ? MDB_APPEND : 0)
        try check(mdb_cursor_put(cursors[index].handle, &stored, &value, flags), "write the store")
        guard isPastLast else { return }
        cursors[index].bound.removeAll(keepingCapacity: true)
        cursors[index].bound.append(atMost: key.byteCount) { $0.put(key) }
    }

    /// The same. If the key turns out to be new, the entries to either side of it are checked.
    package func put(_ key: RawSpan, _ value: RawSpan, in database: Database, neighbours check: NeighbourCheck) throws {
        let countBefore = try count(of: database)
        try put(key, value, in: database)
        guard try count(of: database) > countBefore else { return }
        try checkNeighbours(ofNew: key, at: cursors[cursor(for: database)].handle, check)
    }

    /// Whether the key was there.
    @discardableResult
    package func delete(_ key: some StoredBytes, in database: Database) throws(LMDBError) -> Bool {
        try key.lend { key throws(LMDBError) in
            var key = MDB_val(key)
            return try found(mdb_del(pointer, database.handle, &key, nil), "write the store")
        }
    }

    /// Deletes entries in order, from the first whose key is at or after `start`, for as long as `take` says yes.
    /// It is lent copies, so it may write to another database.
    package func drain(
        _ database: Database, from start: Bytes, _ take: (_ key: RawSpan, _ value: RawSpan) throws -> Bool
    ) throws {
        var copy = Bytes()
        try walk(database, from: start) { cursor, key, value in
            copy.removeAll(keepingCapacity: true)
            copy += key
            copy += value
            let bytes = copy.span.bytes
            guard try take(bytes.extracting(first: key.count), bytes.extracting(droppingFirst: key.count)) else {
                return false
            }
            try check(mdb_cursor_del(cursor, 0), "write the store")
            return true
        }
    }

    private func cursor(for database: Database) throws(LMDBError) -> Int {
        if let index = cursors.firstIndex(where: { $0.database == database }) { return index }
        let cursor = try openCursor(in: database)
        var (key, value) = (MDB_val(), MDB_val())
        let hasEntries = try found(mdb_cursor_get(cursor, &key, &value, MDB_LAST), "read the store")
        cursors.append(Cursor(database: database, handle: cursor, bound: hasEntries ? Bytes(key.buffer) : []))
        return cursors.count - 1
    }
}
