import MillMessages

/// Verdicts that a standby has read before it has decided their jobs. Forgetting one is always safe: the standby then
/// writes it once more.
struct EarlyVerdicts {
    struct Entry {
        let verdict: RecordedVerdict
        let readAt: Duration

        fileprivate var byteCount: Int { verdict.json.count + HeldVerdict.overheadBytes }
    }

    private var entries: [Int64: Entry] = [:]
    private(set) var byteCount = 0

    var isEmpty: Bool { entries.isEmpty }
    var newestJob: Int64? { entries.keys.max() }

    /// Keeps only the first copy of each.
    mutating func add(_ verdict: RecordedVerdict, at now: Duration) {
        guard entries[verdict.job] == nil else { return }
        let entry = Entry(verdict: verdict, readAt: now)
        entries[verdict.job] = entry
        byteCount += entry.byteCount
    }

    mutating func take(job offset: Int64) -> Entry? {
        guard !entries.isEmpty, let entry = entries.removeValue(forKey: offset) else { return nil }
        byteCount -= entry.byteCount
        return entry
    }

    /// Returns whether there were any.
    mutating func removeAll(readBefore time: Duration) -> Bool {
        guard !entries.isEmpty else { return false }
        let old = entries.filter { $0.value.readAt < time }.keys
        for offset in old { _ = take(job: offset) }
        return !old.isEmpty
    }
}
