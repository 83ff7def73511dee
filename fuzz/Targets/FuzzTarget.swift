import MillEncoding

/// A parser, with what must be true of it whatever it is given.
package struct FuzzTarget: Sendable {
    package static let all: [FuzzTarget] = [
        .json, .job, .policy, .base64, .time, .search, .cbor, .proof, .certificate, .receipt, .state, .properties,
        .keys,
        .explain, .archive, .snapshot, .tree, .checkpoint, .evidence, .headers, .challenge,
    ]

    package let name: String
    /// Valid inputs, from which the fuzzer starts.
    package let seeds: @Sendable () throws -> [Bytes]
    /// Returns whether the parser took the input. A refusal is no fault: this throws only when a property is broken.
    package let check: @Sendable (Bytes) throws -> Bool
}

struct BrokenProperty: Error {
    let property: StaticString
}

func require(_ holds: Bool, _ property: StaticString) throws {
    guard holds else { throw BrokenProperty(property: property) }
}

extension [String] {
    var bytes: [Bytes] { map { Bytes($0.utf8) } }
}

extension Bytes {
    /// The same bytes in a slice that does not start at 0, which shows up a reader that confuses indices and offsets.
    var shifted: ByteSlice { ([0xFF] + self + [0xFF]).dropFirst().dropLast() }
}
