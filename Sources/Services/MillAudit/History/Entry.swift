import MillEncoding
import MillMessages

/// A record of a topic partition, or a range of offsets that is gone.
package enum Entry: Equatable, Sendable {
    case record(LogRecord)
    /// Retention deleted these offsets before they were read.
    case lost(Range<Int64>)

    /// One byte more than a job may have, so that what is kept of a larger one is still too large.
    static let keptBytesMax = Limits.jobBytesMax + 1

    package var offsets: Range<Int64> {
        switch self {
        case .record(let record): record.offset..<record.offset + 1
        case .lost(let offsets): offsets
        }
    }

    /// Appends the form that segments store and that the jobs digest hashes. Headers are left out: they affect no
    /// verdict, and can carry credentials.
    package func encode(onto bytes: inout Bytes) {
        switch self {
        case .record(let record):
            bytes.append(UInt8(ascii: "R"))
            bytes.append(bigEndian: record.offset)
            bytes.append(bigEndian: record.timestamp.milliseconds)
            bytes.append(field: record.key?.prefix(Self.keptBytesMax))
            bytes.append(field: record.value?.prefix(Self.keptBytesMax))
        case .lost(let offsets):
            bytes.append(UInt8(ascii: "L"))
            bytes.append(bigEndian: offsets.lowerBound)
            bytes.append(bigEndian: offsets.upperBound)
        }
    }

    /// Nil for what `encode` cannot have written.
    init?(from reader: inout ByteReader, partition: Int32) throws(Truncated) {
        let tag = try reader.byte()
        let offset = try reader.integer(Int64.self)
        let number = try reader.integer(Int64.self)
        guard (0..<Int64.max).contains(offset) else { return nil }
        switch Unicode.Scalar(tag) {
        case "R":
            let time = Instant(milliseconds: number)
            let key = try reader.field()
            let value = try reader.field()
            self = .record(LogRecord(partition: partition, offset: offset, timestamp: time, key: key, value: value))
        case "L" where offset < number: self = .lost(offset..<number)
        default: return nil
        }
    }
}

extension [UInt8] {
    /// Appends the field's length, which is -1 for nil, and then its bytes.
    mutating func append(field: ByteSlice?) {
        append(bigEndian: Int32(field?.count ?? -1))
        if let field { append(contentsOf: field) }
    }
}

extension ByteReader {
    mutating func field() throws(Truncated) -> Bytes? {
        let count = try integer(Int32.self)
        return count == -1 ? nil : Bytes(try take(Int(count)))
    }
}
