import MillEngine
import MillLMDB
import MillMessages
import MillWire

/// The table where changed keys wait on their way into the tree of keys. A key's value is that of the last run which
/// has it, and otherwise the tree's.
///
/// In a large tree each key of a checkpoint has a page of 4 KB to itself. Here the checkpoint is appended as one run,
/// and the runs are folded into the tree a stripe of IDs at a time, when several keys share each page.
struct Journal {
    /// The IDs with one first byte.
    typealias Stripe = UInt8
    static let stripeCount = 256

    /// An entry's key in the table.
    struct Place: Comparable, BitwiseCopyable {
        private let bigEndianRun: Int64
        let id: KeyID

        init(run: Int64, id: KeyID) { (bigEndianRun, self.id) = (run.bigEndian, id) }

        init(_ key: RawSpan) throws(StoreFault) {
            guard key.byteCount == MemoryLayout<Place>.size else { throw Journal.unreadable }
            self = key.unsafeLoadUnaligned(as: Place.self)
            guard (0..<Int64.max / 2).contains(run) else { throw Journal.unreadable }
        }

        var run: Int64 { Int64(bigEndian: bigEndianRun) }

        static func < (left: Place, right: Place) -> Bool { (left.run, left.id) < (right.run, right.id) }
    }

    private static let unreadable = StoreFault.damaged("its journal cannot be read")

    let table: Database

    /// Reads and checks every entry.
    func index(in reader: Transaction, against tally: JournalTally) throws -> JournalIndex {
        var (index, unseen) = (JournalIndex(), tally)
        var last: Place?
        try reader.scan(table) { key, value in
            let place = try Place(key)
            try Checksum.check(value, under: place.id)
            guard last.map({ $0 < place }) ?? true, place.run < tally.nextRun else { throw Self.unreadable }
            index.add(place)
            unseen[place.id.stripe] -= 1
            last = place
            return true
        }
        guard unseen.isEmpty else { throw JournalTally.mismatch }
        return index
    }

    /// Nil for a key that was deleted. The entry must be there: the tree's older value is never an answer.
    func value(at place: Place, in reader: Transaction) throws -> Bytes? {
        let value = try withUnsafeBytes(of: place) { key in
            try reader.get(key.bytes, in: table) { try Checksum.removing(from: $0, under: place.id) }
        }
        guard let value else { throw StoreFault.damaged("a key is missing from its journal") }
        return value.isEmpty ? nil : value
    }

    func put(_ sealed: RawSpan, at place: Place, in transaction: WriteTransaction) throws {
        try withUnsafeBytes(of: place) { try transaction.put($0.bytes, sealed, in: table) }
    }

    /// Takes these keys out of every run, and shows `take` their sealed values, oldest run first.
    func drain(
        _ ids: ClosedRange<KeyID>, in transaction: WriteTransaction, _ take: (KeyID, RawSpan) throws -> Void
    ) throws {
        var next: Int64? = 0
        while let run = next.take() {
            let start = Place(run: run, id: ids.lowerBound)
            try transaction.drain(table, from: withUnsafeBytes(of: start) { Bytes($0) }) { key, value in
                let place = try Place(key)
                guard place >= start else { throw Self.unreadable }
                guard place.run == run, ids.contains(place.id) else {
                    next = max(place.run, run + 1)
                    return false
                }
                try Checksum.check(value, under: place.id)
                try take(place.id, value)
                return true
            }
        }
    }
}

extension KeyID {
    var stripe: Journal.Stripe { withUnsafeBytes { $0[0] } }

    static func all(in stripe: Journal.Stripe) -> ClosedRange<KeyID> {
        let bound = { KeyID([stripe] + repeatElement($0, count: byteCount - 1))! }
        return bound(0x00)...bound(0xFF)
    }
}
