import CMillLMDB
import Glibc

/// One of an environment's named tables, ordered by its keys' bytes.
package struct Database: Equatable, Sendable {
    let handle: MDB_dbi
}

/// Owns an `MDB_env`: the files `data.mdb` and `lock.mdb` in one directory, which a process may open only once at a
/// time. Any threads may read while one writes. It closes once it and all its transactions have been released.
package final class Environment: @unchecked Sendable {
    package enum Access: Sendable {
        /// A commit survives a power cut.
        case synced
        /// A commit survives the process, but a power cut may damage the store.
        case unsynced
        case readOnly
    }

    /// Only address space, not memory or disk: room for 200 million keys, and for a thousand stores in one process.
    package static let mapSizeDefault = 64 << 30

    let pointer: OpaquePointer
    private let directory: String
    private var databases: [String: Database] = [:]

    /// The directory must exist. The files and the databases are created if they do not.
    package init(
        directory: String, databases names: [String], access: Access = .synced, mapSize: Int = mapSizeDefault
    ) throws(LMDBError) {
        var created: OpaquePointer?
        try check(mdb_env_create(&created), "open the store")
        pointer = created!
        self.directory = directory
        try check(mdb_env_set_mapsize(pointer, mapSize), "open the store")
        try check(mdb_env_set_maxdbs(pointer, MDB_dbi(names.count)), "open the store")
        if access != .readOnly { try reserveLockFile() }
        let mode = access == .readOnly ? MDB_RDONLY : access == .unsynced ? MDB_NOSYNC : 0
        try check(mdb_env_open(pointer, directory, UInt32(MDB_NOTLS | MDB_NORDAHEAD | mode), 0o600), "open the store")
        // Reading a mapped page that the file does not have raises a signal, not an error.
        let size = try fileSize()
        let needed = usedBytes
        guard size >= needed else { throw LMDBError(.damaged, "data.mdb has \(size) of its \(needed) bytes") }
        try open(names, readOnly: access == .readOnly)
    }

    deinit { mdb_env_close(pointer) }

    /// One of those that the environment was opened with.
    package func database(_ name: String) -> Database { databases[name]! }

    /// A view of the last commit, for one thread at a time.
    package func read() throws(LMDBError) -> ReadTransaction { try ReadTransaction(self) }

    /// Commits all that `body` has done, or if it throws, nothing. It must stay on the calling thread.
    package func write<Value>(_ body: (WriteTransaction) throws -> Value) throws -> Value {
        let transaction = try WriteTransaction(self)
        defer { transaction.abort() }
        let value = try body(transaction)
        try transaction.commit()
        try coverUsedPages()
        return value
    }

    /// The size of `data.mdb`, free pages included.
    var usedBytes: Int {
        var information = MDB_envinfo()
        var statistics = MDB_stat()
        mdb_env_info(pointer, &information)
        mdb_env_stat(pointer, &statistics)
        let (bytes, overflowed) = (information.me_last_pgno &+ 1).multipliedReportingOverflow(
            by: Int(statistics.ms_psize))
        return overflowed || bytes < 0 ? .max : bytes
    }

    private func open(_ names: [String], readOnly: Bool) throws(LMDBError) {
        let transaction = try Transaction(self, flags: readOnly ? MDB_RDONLY : 0)
        defer { transaction.abort() }
        func open(_ name: String?, flags: Int32) throws(LMDBError) -> Database {
            var handle = MDB_dbi()
            try check(mdb_dbi_open(transaction.pointer, name, UInt32(flags), &handle), "open a table of the store")
            return Database(handle: handle)
        }
        let catalogue = try open(nil, flags: 0)
        let countBefore = try transaction.count(of: catalogue)
        for name in names { databases[name] = try open(name, flags: readOnly ? 0 : MDB_CREATE) }
        // Otherwise an empty table would take the place of one whose name is damaged.
        guard [countBefore, names.count].contains(try transaction.count(of: catalogue)) else {
            throw LMDBError(.damaged, "it lacks a table, and has one of an unknown name")
        }
        try transaction.commit()
        if !readOnly { try coverUsedPages() }
    }

    /// Allocates the lock file's blocks. LMDB maps it as a sparse file, and touching that on a full disk raises a
    /// signal.
    private func reserveLockFile() throws(LMDBError) {
        let lockFileBytes = 8192
        let descriptor = Glibc.open(directory + "/lock.mdb", O_RDWR | O_CREAT | O_CLOEXEC, 0o600)
        guard descriptor >= 0 else { throw LMDBError(code: errno, doing: "open the store") }
        defer { close(descriptor) }
        let code = posix_fallocate(descriptor, 0, lockFileBytes)
        if code == ENOSPC || code == EDQUOT { throw LMDBError(code: code, doing: "open the store") }
    }

    /// Extends the file to its used size. LMDB does not write a last page that was freed in the transaction that
    /// allocated it, which would look like truncation.
    private func coverUsedPages() throws(LMDBError) {
        let transaction = try Transaction(self, flags: 0)  // Keeps other writers from growing the file meanwhile.
        defer { transaction.abort() }
        guard try fileSize() < usedBytes, ftruncate(descriptor, usedBytes) != 0 else { return }
        throw LMDBError(code: errno, doing: "grow the store")
    }

    private func fileSize() throws(LMDBError) -> Int {
        var status = stat()
        guard fstat(descriptor, &status) == 0 else { throw LMDBError(code: errno, doing: "measure the store") }
        return status.st_size
    }

    var descriptor: Int32 {
        var descriptor: Int32 = -1
        mdb_env_get_fd(pointer, &descriptor)
        return descriptor
    }
}
