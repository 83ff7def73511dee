import CMillLMDB

/// LMDB trusts that its keys are in order. One damaged key can lead a search astray, so that a read misses a key that
/// is there, or a write adds it a second time. Such a search ends beside the damaged key or beside one that is on the
/// wrong side, so these look at the entries to either side, and lend them for a check of their own.
extension Transaction {
    package typealias NeighbourCheck = (_ key: RawSpan, _ value: RawSpan) throws -> Void

    /// For a key that was not found.
    package final func checkNeighbours(ofAbsent key: RawSpan, in database: Database, _ check: NeighbourCheck) throws {
        let cursor = try openCursor(in: database)
        defer { withExtendedLifetime(self) { mdb_cursor_close(cursor) } }
        let hasNext = try move(cursor, MDB_SET_RANGE, from: key, check)
        try move(cursor, hasNext ? MDB_PREV : MDB_LAST, from: key, check)
    }

    /// For the key that the cursor has just added.
    final func checkNeighbours(ofNew key: RawSpan, at cursor: OpaquePointer, _ check: NeighbourCheck) throws {
        let hasNext = try move(cursor, MDB_NEXT, from: key, check)
        var (own, value) = (MDB_val(), MDB_val())
        try MillLMDB.check(mdb_cursor_get(cursor, &own, &value, hasNext ? MDB_PREV : MDB_LAST), "read the store")
        try move(cursor, MDB_PREV, from: key, check)
    }

    /// Whether there is an entry that way.
    @discardableResult
    private func move(_ cursor: OpaquePointer, _ step: MDB_cursor_op, from key: RawSpan, _ check: NeighbourCheck) throws
        -> Bool
    {
        var (key, neighbour, value) = (MDB_val(key), MDB_val(key), MDB_val())
        guard try found(mdb_cursor_get(cursor, &neighbour, &value, step), "read the store") else { return false }
        let order = mdb_cmp(pointer, mdb_cursor_dbi(cursor), &neighbour, &key)
        guard step == MDB_PREV || step == MDB_LAST ? order < 0 : order > 0 else {
            throw LMDBError(.damaged, "its keys are out of order")
        }
        try check(neighbour.buffer.bytes, value.buffer.bytes)
        return true
    }
}
