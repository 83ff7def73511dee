import MillEncoding

/// A state record or a stored value that this release cannot read.
package enum Unreadable: Error, Equatable, Sendable {
    case laterFormat(UInt8)
    case damaged
}

/// The first byte of a value in the state topic and the store. docs/formats.md has the layouts.
package let stateFormat: UInt8 = 1
/// The first byte of a key's value that has any of the fields of rules 2. Every other keeps the first format, which
/// earlier releases read.
package let extendedKeyFormat: UInt8 = 2

extension ByteReader {
    /// Reads a value that starts with its format.
    @inline(always)
    mutating func versioned<Value>(_ read: (inout ByteReader) throws(Truncated) -> Value?) throws(Unreadable) -> Value {
        _ = try format(upTo: stateFormat)
        guard let value = try? read(&self) else { throw .damaged }
        return value
    }

    @inline(always)
    mutating func format(upTo latest: UInt8) throws(Unreadable) -> UInt8 {
        guard let format = try? byte(), format >= stateFormat else { throw .damaged }
        guard format <= latest else { throw .laterFormat(format) }
        return format
    }

    /// An offset, count or revision. None is negative, so -1 can stand for nil.
    @inline(always)
    mutating func number() throws(Truncated) -> Int64? {
        let number = try integer(Int64.self)
        return number < 0 ? nil : number
    }

    @inline(always)
    mutating func text() throws(Truncated) -> ExactString { ExactString(utf8: try take(Int(try integer(UInt16.self)))) }

    mutating func instant() throws(Truncated) -> Instant { Instant(milliseconds: try integer(Int64.self)) }
}

extension ByteWriter {
    mutating func put(number: Int64?) { put(bigEndian: number ?? -1) }

    /// Nil is written as empty text.
    mutating func put(text: ExactString?) {
        guard let utf8 = text?.utf8 else { return put(bigEndian: 0 as UInt16) }
        put(bigEndian: UInt16(utf8.count))
        put(utf8.span.bytes)
    }
}

extension [UInt8] {
    mutating func append(number: Int64?) { append(atMost: 8) { $0.put(number: number) } }

    mutating func append(text: String) { append(atMost: 2 + text.utf8.count) { $0.put(text: ExactString(text)) } }
}
