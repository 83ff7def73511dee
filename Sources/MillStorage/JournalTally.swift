import MillEngine
import MillLMDB
import MillWire

/// How many entries the journal has, kept apart from it and written in each transaction that changes it. An entry that
/// damage has hidden would bring an older counter back, so whatever walks the journal must find as many as this says.
struct JournalTally {
    private static let key = Bytes("journal".utf8)
    static let mismatch = StoreFault.damaged("its journal does not have the entries that were written")

    var nextRun: Int64 = 0
    /// The one whose turn it is to be folded.
    var nextStripe: Journal.Stripe = 0
    /// For each stripe.
    var entryCounts = [Int32](repeating: 0, count: Journal.stripeCount)

    init() {}

    init(in facts: Database, _ reader: Transaction) throws {
        guard let bytes = try reader.fact(named: Self.key, in: facts) else { throw Self.mismatch }
        var fields = ByteReader(bytes)
        do throws(Truncated) {
            (nextRun, nextStripe) = (try fields.integer(Int64.self), try fields.byte())
            for stripe in entryCounts.indices { entryCounts[stripe] = try fields.integer(Int32.self) }
        } catch {
            throw Self.mismatch
        }
    }

    var total: Int { entryCounts.reduce(0) { $0 + Int($1) } }

    subscript(stripe: Journal.Stripe) -> Int32 {
        get { entryCounts[Int(stripe)] }
        set { entryCounts[Int(stripe)] = newValue }
    }

    func put(in facts: Database, _ transaction: WriteTransaction) throws {
        var bytes = Bytes()
        bytes.append(bigEndian: nextRun)
        bytes.append(nextStripe)
        for count in entryCounts { bytes.append(bigEndian: count) }
        try transaction.put(fact: bytes, named: Self.key, in: facts)
    }
}
