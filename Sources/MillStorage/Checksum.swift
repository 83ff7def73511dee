import MillEngine
import MillLMDB
import MillMessages
import MillWire

/// Finds a disk's accidents, not forgeries. Each step is one-to-one, so damage within one word is always found.
enum Checksum {
    static let byteCount = 8

    static func seal(_ value: ByteSlice, under key: KeyID, into sealed: inout Bytes) {
        sealed.removeAll(keepingCapacity: true)
        sealed.append(atMost: value.count + byteCount) { pen in
            pen.put(value.span.bytes)
            pen.put(bigEndian: of(value.span.bytes, under: key))
        }
    }

    static func check(_ sealed: RawSpan, under key: KeyID) throws(StoreFault) {
        let end = sealed.byteCount - byteCount
        guard end >= 0,
            sealed.unsafeLoadUnaligned(fromByteOffset: end, as: UInt64.self).bigEndian
                == of(sealed.extracting(first: end), under: key)
        else { throw .damaged("a record fails its checksum") }
    }

    static func removing(from sealed: RawSpan, under key: KeyID) throws(StoreFault) -> Bytes {
        try check(sealed, under: key)
        return Bytes(copying: sealed.extracting(droppingLast: byteCount))
    }

    private static func of(_ value: RawSpan, under key: KeyID) -> UInt64 {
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
