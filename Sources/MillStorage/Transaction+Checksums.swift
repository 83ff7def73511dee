import MillLMDB
import MillMessages
import MillWire

/// Values as a store holds them: each with a checksum, which is added on writing and checked on reading.
extension Transaction {
    func checkedValue(under key: some BitwiseCopyable, in table: Database) throws -> Bytes? {
        try withUnsafeBytes(of: key) { bytes in
            try get(bytes.bytes, in: table) { try Checksum.removing(from: $0, under: key) }
        }
    }

    func fact(named name: Bytes, in facts: Database) throws -> Bytes? {
        try get(name.span.bytes, in: facts) { try Checksum.removing(from: $0, under: KeyID.zero) }
    }
}

extension WriteTransaction {
    /// `sealed` is room for the value with its checksum, so that many values need one allocation.
    func put(
        _ value: RawSpan, under key: some BitwiseCopyable, through sealed: inout Bytes, in table: Database,
        neighbours: NeighbourCheck? = nil
    ) throws {
        Checksum.seal(value, under: key, into: &sealed)
        try withUnsafeBytes(of: key) { key in
            guard let neighbours else { return try put(key.bytes, sealed.span.bytes, in: table) }
            try put(key.bytes, sealed.span.bytes, in: table, neighbours: neighbours)
        }
    }

    func put(fact: Bytes, named name: Bytes, in facts: Database) throws {
        var sealed = Bytes()
        Checksum.seal(fact.span.bytes, under: KeyID.zero, into: &sealed)
        try put(name, sealed, in: facts)
    }
}
