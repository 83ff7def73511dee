import MillEngine
import MillMessages

/// Which run of the journal has each key, as of one commit. It is in memory only, and learns a stripe when it is first
/// asked about it: reading a whole journal from a cold disk would hold up the thread's other partitions.
struct JournalIndex {
    /// For each stripe that is known, the last run by a hash of the ID, which takes less than half the memory. Should two
    /// IDs ever share their 64 bits, one is not found where this says, and the store is rebuilt.
    private var runs: [[Int: Int64]?]

    init(_ tally: JournalTally) { runs = tally.entryCounts.map { $0 == 0 ? [:] : nil } }

    /// `places` gives a stripe's entries, oldest run first.
    mutating func place(of id: KeyID, learning places: (Journal.Stripe) throws -> [Journal.Place]) rethrows
        -> Journal.Place?
    {
        let stripe = Int(id.stripe)
        if runs[stripe] == nil {
            let found = try places(id.stripe)
            runs[stripe] = [:]
            for place in found { add(place) }
        }
        return runs[stripe]!.isEmpty ? nil : runs[stripe]![Self.hash(id)].map { Journal.Place(run: $0, id: id) }
    }

    mutating func follow(_ written: Written, of keys: KeyRun) {
        guard let run = written.run else { return }
        keys.forEachEntry { add(Journal.Place(run: run, id: $0.version.id)) }
        for stripe in written.folded { runs[Int(stripe)] = [:] }
    }

    private mutating func add(_ place: Journal.Place) { runs[Int(place.id.stripe)]?[Self.hash(place.id)] = place.run }

    /// SipHash, under a key that is random in each process, since anyone can choose an ID.
    private static func hash(_ id: KeyID) -> Int {
        var hasher = Hasher()
        hasher.combine(id)
        return hasher.finalize()
    }
}
