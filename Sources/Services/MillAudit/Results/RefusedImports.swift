import MillMessages
import MillSystem

/// How much of a what-if's changes comes from its policy not allowing imports. The policy of today usually does not,
/// and the replay then knows none of the keys that a migration brought.
struct RefusedImports {
    /// In the scope or before it.
    private var count: Int64 = 0
    private var explainsEveryChange = true

    /// Takes each verdict that differs from the recorded one.
    mutating func add(_ replayed: Verdict, isInScope: Bool) {
        let reason = replayed.rejection?.reason
        if replayed.envelope.type == .import, reason == .notPermitted {
            count += 1
        } else if isInScope ? reason != .unknownKey : replayed.envelope.type == .attestation {
            // A refused attestation also leaves a key unknown, wherever it lies.
            explainsEveryChange = false
        }
    }

    mutating func add(_ other: RefusedImports) {
        count += other.count
        explainsEveryChange = explainsEveryChange && other.explainsEveryChange
    }

    /// For a what-if that has changed something. Nil if it refused no import.
    var note: String? {
        guard count > 0 else { return nil }
        let cause =
            explainsEveryChange
            ? "The verdicts differ only because this policy does not allow imports:"
            : "This policy does not allow imports:"
        return "\(cause) the replay refused \(counted(count, "import")), and so does not know those keys. "
            + "Add \"allow_import\": true to the file to see what else it changes."
    }
}
