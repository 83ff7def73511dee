import MillEncoding
import MillMessages

/// Rules out most records without parsing them. JSON with no escape can only hold a string by spelling it out.
struct TextFilter: Sendable {
    /// The `type` of a policy job.
    static let policy: ExactString = "\"policy\""
    /// With more than this, parsing is quicker than searching.
    private static let patternsMax = 16

    private let patterns: [Bytes]?

    init(keys: Set<KeyID> = [], texts: [ExactString] = []) {
        let patterns = keys.map(Self.pattern) + texts.map { Bytes($0.utf8) }
        self.patterns = patterns.count <= Self.patternsMax ? patterns + [[UInt8(ascii: "\\")]] : nil
    }

    /// False only if it holds none of the keys and none of the texts.
    func mayMatch(_ json: Bytes?) -> Bool {
        guard let json else { return false }
        return patterns?.contains { json.span.contains($0.span) } ?? true
    }

    /// The longest run that is the same in every base64 of the key. The alphabets differ in two digits, and the last
    /// digit has spare bits.
    private static func pattern(of key: KeyID) -> Bytes {
        let runs = key.recordKey.dropLast(2).split { $0 == UInt8(ascii: "+") || $0 == UInt8(ascii: "/") }
        return Bytes(runs.max { $0.count < $1.count } ?? [])
    }
}
