/// Something that a backend may want to know about a proof that was accepted. Those that have the name of a reason
/// stand for one that `report_only` let pass.
///
/// Raw values go on the wire, and are never renamed. The cases are in alphabetical order, as a verdict lists them.
package enum Flag: String, CaseIterable, Sendable {
    case badReceipt = "bad_receipt"
    case bundleVersionNotAllowed = "bundle_version_not_allowed"
    case categoryNotAllowed = "category_not_allowed"
    case extensionsMissing = "extensions_missing"
    case imported
    case outOfOrder = "out_of_order"
    case rateLimited = "rate_limited"
    case riskTooHigh = "risk_too_high"
    case testRoot = "test_root"
    case untrustedExtensions = "untrusted_extensions"
}

/// A set of flags, with one bit for each. It lists them in the order of their cases.
package struct FlagSet: Hashable, Sendable, Sequence, IteratorProtocol, ExpressibleByArrayLiteral {
    private var bits: UInt16 = 0

    package init() {}

    package init(arrayLiteral flags: Flag...) {
        for flag in flags { insert(flag) }
    }

    package var isEmpty: Bool { bits == 0 }
    package var count: Int { bits.nonzeroBitCount }

    package mutating func insert(_ flag: Flag) { bits |= 1 << Flag.allCases.firstIndex(of: flag)! }

    package mutating func formUnion(_ other: FlagSet) { bits |= other.bits }

    package mutating func next() -> Flag? {
        guard !isEmpty else { return nil }
        defer { bits &= bits - 1 }
        return Flag.allCases[bits.trailingZeroBitCount]
    }
}
