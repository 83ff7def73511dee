import MillEncoding
import MillMessages
import MillRules

extension Policy {
    /// The same text with another `revision` and `rules`. Every other byte stays, so that it still compares well with
    /// the file that it came from.
    package func renumbered(revision: Int64, rules: Rules) throws -> Policy {
        var text = text.withoutByteOrderMark
        let members = try JSONValue(parsing: text).members
        let needsRules = rules != .one && !members.contains { $0.name.isString("rules") }
        let values = [
            "revision": "\(revision)" + (needsRules ? #", "rules": \#(rules.rawValue)"# : ""),
            "rules": "\(rules.rawValue)",
        ]
        // From the end, so that the earlier offsets hold.
        for (name, old) in members.reversed() {
            guard let new = values[name.string ?? ""] else { continue }
            text.replaceSubrange(old.offset..<old.offset + old.written.count, with: new.utf8)
        }
        return try Policy(parsing: text)
    }
}
