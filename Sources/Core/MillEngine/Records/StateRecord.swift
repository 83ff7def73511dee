import MillEncoding
import MillMessages
import MillRules

/// One state of one key: the key, and the offset of the job that gave it that state.
package struct KeyVersion: Hashable, Sendable {
    package var id: KeyID
    package var lastOffset: Int64

    package init(id: KeyID, lastOffset: Int64) {
        self.id = id
        self.lastOffset = lastOffset
    }
}

/// The Kafka key of a state record. Each version has its own, since under a plain key compaction would keep a zombie's
/// late write and drop the newer counter.
package enum StateKey: Hashable, Sendable {
    case key(KeyVersion)
    case checkpoint(offset: Int64)
    case policy(revision: Int64)
    case gap(from: Int64)

    /// A key that no record has. No checkpoint is ever at offset 0, so every release ignores its tombstone.
    static let unused = StateKey.checkpoint(offset: 0)

    package static let bytesMax = 1 + 8 + KeyID.byteCount

    package var bytes: Bytes { Bytes(atMost: Self.bytesMax, write) }

    package func write(with writer: inout ByteWriter) {
        let (tag, number): (Unicode.Scalar, Int64) =
            switch self {
            case .key(let version): ("K", version.lastOffset)
            case .checkpoint(let offset): ("C", offset)
            case .policy(let revision): ("P", revision)
            case .gap(let from): ("G", from)
            }
        writer.put(ascii: tag)
        writer.put(number: number)
        if case .key(let version) = self { writer.put(storageOf: version.id) }
    }

    package init(_ bytes: Bytes?) throws(Unreadable) { try self.init(slice: (bytes ?? [])[...]) }

    init(slice: ByteSlice) throws(Unreadable) {
        var reader = ByteReader(slice)
        guard let tag = try? reader.byte(), let number = try? reader.number() else { throw .damaged }
        switch Unicode.Scalar(tag) {
        case "K":
            guard let id = try? reader.digest() else { throw .damaged }
            self = .key(KeyVersion(id: id, lastOffset: number))
        case "C": self = .checkpoint(offset: number)
        case "P": self = .policy(revision: number)
        case "G": self = .gap(from: number)
        default: throw .damaged
        }
        guard reader.isAtEnd else { throw .damaged }
    }
}

/// A record of the state topic that is not a tombstone.
package enum StateRecord: Equatable, Sendable {
    case key(KeyID, KeyState)
    case checkpoint(Checkpoint)
    case policy(PolicyRecord)
    case gap(Gap)

    package var key: StateKey {
        switch self {
        case .key(let id, let state): .key(KeyVersion(id: id, lastOffset: state.lastOffset))
        case .checkpoint(let checkpoint): .checkpoint(offset: checkpoint.offset)
        case .policy(let policy): .policy(revision: policy.revision)
        case .gap(let gap): .gap(from: gap.offsets.lowerBound)
        }
    }

    package var value: Bytes {
        var bytes = Bytes()
        switch self {
        case .key(_, let state): state.encode(onto: &bytes)
        case .checkpoint(let checkpoint): checkpoint.encode(onto: &bytes)
        case .policy(let policy): policy.encode(onto: &bytes)
        case .gap(let gap): gap.encode(onto: &bytes)
        }
        return bytes
    }

    package init(key: StateKey, value: Bytes) throws(Unreadable) {
        var reader = ByteReader(value)
        switch key {
        case .key(let version): self = .key(version.id, try KeyState(from: &reader))
        case .checkpoint: self = .checkpoint(try Checkpoint(from: &reader))
        case .policy: self = .policy(try PolicyRecord(from: &reader))
        case .gap: self = .gap(try Gap(from: &reader))
        }
        guard reader.isAtEnd, self.key == key else { throw .damaged }
    }
}
