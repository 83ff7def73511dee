import MillEncoding

/// What two verdicts must share to count as the same.
package enum Comparison: Sendable {
    /// Every member except `detail`, which a later release may word differently.
    case everyMember
    /// Under another policy the revision and the flags are bound to change.
    case outcomeAndReason

    /// Spacing, escapes and the order of members do not count. A repeated member does, since readers differ on it.
    package func matches(_ left: Bytes, _ right: Bytes) -> Bool {
        if left == right { return true }
        guard let left = JSONValue(verdict: left), let right = JSONValue(verdict: right) else { return false }
        return left.hasSameMembers(as: right, among: counts)
    }

    /// The names of the members in which two verdicts differ, in the order of the first.
    package func differences(_ left: JSONValue, _ right: JSONValue) -> [String] {
        var seen = Set<ExactString>()
        return (left.members + right.members).compactMap { member in
            let name = member.name.shown
            guard counts(member.name), seen.insert(ExactString(name)).inserted else { return nil }
            return left.hasSameMembers(as: right) { $0.isSame(as: member.name) } ? nil : name
        }
    }

    private func counts(_ name: JSONValue) -> Bool {
        switch self {
        case .everyMember: !name.isString("detail")
        case .outcomeAndReason: name.isString("outcome") || name.isString("reason")
        }
    }
}

extension JSONValue {
    /// A verdict is under 8 KB: it echoes at most 1 KiB of context, and its other members are bounded too.
    package static let verdictBytesMax = 16 << 10

    /// Nil unless it is a JSON object of a verdict's size.
    package init?(verdict bytes: Bytes) {
        guard bytes.count <= Self.verdictBytesMax,
            let value = try? JSONValue(parsing: bytes, depthMax: Limits.contextBytesMax / 2 + 1), value.kind == .object
        else { return nil }
        self = value
    }

    /// A string's text, and anything else as it was written.
    package var shown: String { string ?? String(decoding: written, as: UTF8.self) }

    fileprivate func isSame(as other: JSONValue) -> Bool {
        guard kind == other.kind else { return false }
        guard written != other.written else { return true }
        return switch kind {
        case .null, .bool: false
        case .number: Decimal(written) != nil && Decimal(written) == Decimal(other.written)
        case .string: utf8 != nil && utf8 == other.utf8
        case .array: elements.elementsEqual(other.elements) { $0.isSame(as: $1) }
        case .object: hasSameMembers(as: other) { _ in true }
        }
    }

    fileprivate func hasSameMembers(as other: JSONValue, among counts: (_ name: JSONValue) -> Bool) -> Bool {
        func sorted(_ object: JSONValue) -> [(name: JSONValue, value: JSONValue)] {
            object.members.filter { counts($0.name) }.sorted {
                ($0.name.utf8 ?? $0.name.written).lexicographicallyPrecedes($1.name.utf8 ?? $1.name.written)
            }
        }
        return sorted(self).elementsEqual(sorted(other)) {
            $0.name.isSame(as: $1.name) && $0.value.isSame(as: $1.value)
        }
    }
}

/// A JSON number's exact value. A `Double` would call two large amounts equal.
private struct Decimal: Equatable {
    private var isNegative = false
    /// With no zero at either end.
    private var digits = ByteSlice()
    private var exponent = 0

    /// Nil if the exponent does not fit in 32 bits.
    init?(_ written: ByteSlice) {
        let parts = written.split { $0 | 0x20 == UInt8(ascii: "e") }
        guard let scale = parts.count > 1 ? Int32(String(decoding: parts[1], as: UTF8.self)) : 0 else { return nil }
        let fraction = parts[0].drop { $0 != UInt8(ascii: ".") }.dropFirst()
        digits = parts[0].filter { $0.digit != nil }.drop { $0.digit == 0 }
        guard !digits.isEmpty else { return }
        isNegative = written.first == UInt8(ascii: "-")
        exponent = Int(scale) - fraction.count
        while digits.last?.digit == 0 {
            digits = digits.dropLast()
            exponent += 1
        }
    }
}
