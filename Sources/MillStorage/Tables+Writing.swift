import MillCore
import MillEngine
import MillLMDB
import MillMessages
import MillWire

extension Tables {
    /// Folding commits once it has changed about this many pages, since LMDB keeps the memory for them.
    private static let foldPagesMax = 200
    private static let keysInPage = 13

    /// The first transaction has the whole write. Any further ones only fold, which changes no key's value.
    func apply(_ write: StoreWrite) throws -> Written {
        var tally = try JournalTally(in: facts, environment.read())
        let treeKeys = try environment.read().count(of: keys)
        let plan = WritePlan(write, treeKeys: treeKeys, isJournalEmpty: tally.isEmpty, isTemporary: !isSynced)
        guard case .journaled(let stripes) = plan else {
            try environment.write { transaction in
                try record(write, in: transaction) { id, sealed, _ in try putInTree(sealed, under: id, in: transaction)
                }
            }
            return Written(keysInTree: write.keys.count)
        }

        var written = Written(run: tally.nextRun)
        func fold(pagesMax: Int, in transaction: WriteTransaction) throws {
            var pages = 0
            while pages < pagesMax, written.folded.count < stripes {
                written.folded.append(tally.nextStripe)
                pages += try foldNextStripe(of: &tally, in: transaction)
            }
            try tally.put(in: facts, transaction)
        }
        try environment.write { transaction in
            written.keysInTree = try appendRun(of: write, to: &tally, in: transaction)
            // A small write folds here too, and so syncs once.
            try fold(pagesMax: Self.foldPagesMax - write.keys.count / Self.keysInPage, in: transaction)
        }
        while written.folded.count < stripes { try environment.write { try fold(pagesMax: Self.foldPagesMax, in: $0) } }
        return written
    }

    /// Returns how many of its keys are erased.
    private func appendRun(
        of write: StoreWrite, to tally: inout JournalTally, in transaction: WriteTransaction
    ) throws -> Int {
        var erasedCount = 0
        try record(write, in: transaction) { id, sealed, isErased in
            if isErased {
                // What the key held must not wait for its stripe's turn.
                try journal.drain(id...id, in: transaction) { _, _ in tally[id.stripe] -= 1 }
                try transaction.delete(id, in: keys)
                erasedCount += 1
            }
            try journal.put(sealed, at: Journal.Place(run: tally.nextRun, id: id), in: transaction)
            tally[id.stripe] += 1
        }
        tally.nextRun += 1
        return erasedCount
    }

    /// Returns about how many pages of the tree it changed.
    private func foldNextStripe(of tally: inout JournalTally, in transaction: WriteTransaction) throws -> Int {
        let stripe = tally.nextStripe
        var moved = 0
        try journal.drain(KeyID.all(in: stripe), in: transaction) { id, sealed in
            try putInTree(sealed, under: id, in: transaction)
            moved += 1
        }
        guard moved == tally[stripe] else { throw JournalTally.mismatch }
        (tally[stripe], tally.nextStripe) = (0, stripe &+ 1)
        return min(moved, try transaction.leafPageCount(of: keys) / Journal.stripeCount + 1)
    }

    private func record(
        _ write: StoreWrite, in transaction: WriteTransaction,
        put: (KeyID, _ sealed: RawSpan, _ isErased: Bool) throws -> Void
    ) throws {
        for version in write.swept { try transaction.delete(StateKey.key(version).bytes, in: awaited) }
        var sealed = Bytes()
        try write.keys.forEachEntry { entry in
            let heading = entry.value.isEmpty ? nil : try KeyState.Heading(of: entry.value)
            Checksum.seal(entry.value, under: entry.version.id, into: &sealed)
            try put(entry.version.id, sealed.span.bytes, heading?.isErased == true)
            if let heading, heading.countedFrom == nil {
                try transaction.put(StateKey.key(entry.version).bytes, Bytes(), in: awaited)
            }
        }
        Checksum.seal(write.progress.bytes[...], under: .zero, into: &sealed)
        try transaction.put(Self.progressKey, sealed, in: facts)
    }

    /// A sealed value that is empty deletes its key.
    private func putInTree(_ sealed: RawSpan, under id: KeyID, in transaction: WriteTransaction) throws {
        if sealed.byteCount == Checksum.byteCount {
            try transaction.delete(id, in: keys)
        } else {
            try withUnsafeBytes(of: id) { try transaction.put($0.bytes, sealed, in: keys) }
        }
    }
}
