import MillEncoding

/// The cells that say when a key was registered or last used.
extension Cell {
    /// Nil for a value that stands for never.
    func time(by now: Instant) throws(RowFault) -> Instant? {
        if let json = JSONValue(inCell: text), json.cellText != text {
            guard let inner = json.cellText else { return nil }
            return try Cell(heading: heading, text: inner).time(by: now)
        }
        if Self.wordsForNone.contains(word) { return nil }
        switch WrittenTime(word, now: now) {
        case .never: return nil
        case .past(let time?): return time
        case .past(nil), .ambiguous: throw fault("could have its day or its month first; write it as YYYY-MM-DD")
        case .implausible: throw fault("is no time between 2020 and today")
        case .unreadable: throw fault("is not a time; write it as YYYY-MM-DD hh:mm:ss")
        }
    }
}
