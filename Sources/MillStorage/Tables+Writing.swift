import MillCore
import MillEngine
import MillLMDB
import MillMessages
import MillWire

extension Tables {
    /// Folding commits after the stripe with which it has changed about this many pages, since LMDB keeps their memory.
    private static let foldPagesMax = 200
    private static let keysInPage = 13

    /// The first transaction has the whole write. Any further ones only fold, which changes no key's value.
    func apply(_ write: StoreWrite) throws -> Written {
        var tally = try JournalTally(in: facts, environment.read())
        let treeKeys = try environment.read().count(of: keys)
        switch WritePlan(write, treeKeys: treeKeys, isJournalEmpty: tally.total == 0, isTemporary: !isSynced) {
        case .direct:
            var sealed = Bytes()
            try environment.write { transaction in
                try record(write, in: transaction) { id, value, _ in
                    try putInTree(value, under: id, through: &sealed, in: transaction)
                }
            }
            return Written(scatteredKeys: write.keys.count)
        case .journaled(let stripes):
            return try append(write, to: &tally, folding: stripes)
        }
    }

    private func append(_ write: StoreWrite, to tally: inout JournalTally, folding stripes: Int) throws -> Written {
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
            written.scatteredKeys = try putRun(of: write, counting: &tally, in: transaction)
            // A small write folds here too, and so syncs once.
            try fold(pagesMax: Self.foldPagesMax - write.keys.count / Self.keysInPage, in: transaction)
        }
        while written.folded.count < stripes { try environment.write { try fold(pagesMax: Self.foldPagesMax, in: $0) } }
        return written
    }

    /// Returns how many of its keys are erased.
    private func putRun(of write: StoreWrite, counting tally: inout JournalTally, in transaction: WriteTransaction)
        throws -> Int
    {
        var (sealed, erasedCount) = (Bytes(), 0)
        try record(write, in: transaction) { id, value, isErased in
            if isErased {
                // What the key held must not wait for its stripe's turn.
                try journal.drain(id...id, in: transaction) { _, _ in tally[id.stripe] -= 1 }
                try transaction.delete(id, in: keys)
                erasedCount += 1
            }
            let place = Journal.Place(run: tally.nextRun, id: id)
            try transaction.put(value, under: place, through: &sealed, in: journal.table)
            tally[id.stripe] += 1
        }
        tally.nextRun += 1
        return erasedCount
    }

    /// Returns about how many pages of the tree it changed.
    private func foldNextStripe(of tally: inout JournalTally, in transaction: WriteTransaction) throws -> Int {
        let stripe = tally.nextStripe
        var (sealed, moved) = (Bytes(), 0)
        try journal.drain(KeyID.all(in: stripe), in: transaction) { place, value in
            try putInTree(value, under: place.id, through: &sealed, in: transaction)
            moved += 1
        }
        guard moved == tally[stripe] else { throw JournalTally.mismatch }
        (tally[stripe], tally.nextStripe) = (0, stripe &+ 1)
        return min(moved, try transaction.leafPageCount(of: keys) / Journal.stripeCount + 1)
    }

    /// Writes all but the keys, and hands those to `put`.
    private func record(
        _ write: StoreWrite, in transaction: WriteTransaction,
        put: (KeyID, _ value: RawSpan, _ isErased: Bool) throws -> Void
    ) throws {
        for version in write.swept { try transaction.delete(StateKey.key(version).bytes, in: awaited) }
        try write.keys.forEachEntry { entry in
            let heading = entry.value.isEmpty ? nil : try KeyState.Heading(of: entry.value)
            try put(entry.version.id, entry.value.span.bytes, heading?.isErased == true)
            if let heading, heading.countedFrom == nil {
                try transaction.put(StateKey.key(entry.version).bytes, Bytes(), in: awaited)
            }
        }
        try transaction.put(fact: write.progress.bytes, named: Self.progressKey, in: facts)
    }

    /// An empty value deletes its key.
    private func putInTree(
        _ value: RawSpan, under id: KeyID, through sealed: inout Bytes, in transaction: WriteTransaction
    ) throws {
        if value.isEmpty {
            try transaction.delete(id, in: keys)
        } else {
            try transaction.put(value, under: id, through: &sealed, in: keys, neighbours: Self.checkEntry)
        }
    }
}
