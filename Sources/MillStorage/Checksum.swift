import MillEngine
import MillWire

/// Finds a disk's accidents, not forgeries. Each step is one-to-one, so damage within one word is always found.
/// It covers the value's key too, which is the bytes of a `KeyID` or a `Journal.Place`.
enum Checksum {
    private static let byteCount = 8

    static func seal(_ value: RawSpan, under key: some BitwiseCopyable, into sealed: inout Bytes) {
        sealed.removeAll(keepingCapacity: true)
        sealed.append(atMost: value.byteCount + byteCount) { pen in
            pen.put(value)
            pen.put(bigEndian: of(value, under: key))
        }
    }

    /// Lends the value, if it is sound.
    static func open<Value>(_ sealed: RawSpan, under key: some BitwiseCopyable, _ read: (RawSpan) throws -> Value)
        throws
        -> Value
    {
        let end = sealed.byteCount - byteCount
        guard end >= 0,
            sealed.unsafeLoadUnaligned(fromByteOffset: end, as: UInt64.self).bigEndian
                == of(sealed.extracting(first: end), under: key)
        else { throw StoreFault.damaged("a record fails its checksum") }
        return try read(sealed.extracting(first: end))
    }

    static func removing(from sealed: RawSpan, under key: some BitwiseCopyable) throws -> Bytes {
        try open(sealed, under: key) { Bytes(copying: $0) }
    }

    private static func of(_ value: RawSpan, under key: some BitwiseCopyable) -> UInt64 {
        mix(value, into: withUnsafeBytes(of: key) { mix($0.bytes, into: UInt64(value.byteCount)) })
    }

    private static func mix(_ bytes: RawSpan, into start: UInt64) -> UInt64 {
        var sum = start
        func add(_ word: UInt64) {
            sum = (sum ^ word) &* 0x9E37_79B9_7F4A_7C15
            sum ^= sum >> 32
        }
        let tail = bytes.byteCount / 8 * 8
        for offset in stride(from: 0, to: tail, by: 8) {
            add(bytes.unsafeLoadUnaligned(fromByteOffset: offset, as: UInt64.self).littleEndian)
        }
        for offset in tail..<bytes.byteCount { add(UInt64(bytes.unsafeLoad(fromByteOffset: offset, as: UInt8.self))) }
        return sum
    }
}
