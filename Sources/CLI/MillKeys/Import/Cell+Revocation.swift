import MillEncoding

/// The cells that say whether a key is revoked. That locks a phone out, so only a plain yes or no is taken.
extension Cell {
    /// What languages and their drivers print for a missing value.
    static let wordsForNone: Set = [
        "", "never", "none", "nil", "<nil>", "null", "\\n", "undefined", "n/a", "na", "<na>", "nan", "nat", "-",
    ]

    var boolIfAny: Bool? {
        switch word {
        case "true", "t", "yes", "y", "on", "1", "1.0": true
        case "false", "f", "no", "n", "off", "0", "0.0": false
        default: nil
        }
    }

    func bool() throws(RowFault) -> Bool {
        guard let bool = boolIfAny else { throw fault("is neither true nor false") }
        return bool
    }

    func isLiveStatus() throws(RowFault) -> Bool {
        switch word {
        case "active", "registered", "attested", "verified", "valid", "enabled", "ok", "live", "trusted": return true
        case "revoked", "inactive", "invalid", "disabled", "blocked", "deleted", "banned", "compromised", "deactivated":
            return false
        default: throw fault("is neither active nor revoked; write it as one of those", orLeaveOut: .status)
        }
    }

    /// True, or the time of a revocation.
    func isRevocation(by now: Instant) throws(RowFault) -> Bool {
        if let json = JSONValue(inCell: text), json.cellText != text {
            guard let inner = json.cellText else { return false }
            return try Cell(heading: heading, text: inner).isRevocation(by: now)
        }
        if boolIfAny == false || Self.wordsForNone.contains(word) { return false }
        // As a time, 1 is a second after the epoch, which also serves for "never".
        if boolIfAny == true, Double(word) == nil || !Heading(heading).namesATime { return true }
        // In `banned_until`, a past time is a ban that is over, and the end of time a ban for good.
        guard !heading.lowercased().hasSuffix("until") else {
            throw fault("is when something ends; export a column that is true for the keys that are revoked now")
        }
        switch WrittenTime(word, now: now) {
        case .never: return false
        case .past: return true
        case .implausible:
            throw fault(
                "is no time between 2020 and today, and no usual value for never; make it empty if the key is live, "
                    + "and true if it is revoked")
        case .ambiguous: throw fault("is in the past only in one order of day and month; write it as YYYY-MM-DD")
        case .unreadable:
            throw fault("is neither true, false nor a time; a column of words such as 'active' is a status")
        }
    }
}
