@usableFromInline package typealias Bytes = [UInt8]
@usableFromInline package typealias ByteSlice = ArraySlice<UInt8>

extension [UInt8] {
    @inlinable
    package mutating func append<Number: FixedWidthInteger & BitwiseCopyable>(bigEndian number: Number) {
        append(atMost: MemoryLayout<Number>.size) { $0.put(bigEndian: number) }
    }

    /// Copies the bytes of a borrowed span.
    @inlinable
    package init(copying span: RawSpan) { self.init(atMost: span.byteCount) { $0.put(span) } }

    @inlinable
    package mutating func append(copying span: RawSpan) { append(atMost: span.byteCount) { $0.put(span) } }
}

extension String {
    /// Nil unless the bytes are valid UTF-8.
    package init?(utf8 bytes: ByteSlice) { self.init(validating: bytes, as: UTF8.self) }

    /// Replaces whatever is not valid UTF-8.
    init(decoding utf8: Span<UInt8>) {
        self = utf8.withUnsafeBufferPointer { String(decoding: $0, as: UTF8.self) }
    }
}

extension [UInt8] {
    /// Copies only if there is one.
    package var withoutByteOrderMark: Bytes {
        let text = self[...].withoutByteOrderMark
        return text.count == count ? self : Bytes(text)
    }
}

extension ArraySlice<UInt8> {
    /// Without a leading UTF-8 byte order mark, which Windows editors write.
    package var withoutByteOrderMark: ByteSlice { first == 0xEF && starts(with: "\u{FEFF}".utf8) ? dropFirst(3) : self }
}

extension UInt8 {
    /// The value of an ASCII decimal digit.
    package var digit: Int? { self &- UInt8(ascii: "0") < 10 ? Int(self &- UInt8(ascii: "0")) : nil }
}

extension RawSpan {
    /// Reads a big-endian number of 1 to 8 bytes. It loads the word that ends with them, since a loop over them would
    /// be mispredicted.
    @inline(always)
    func bigEndianNumber(in range: Range<Int>) -> UInt64 {
        guard range.upperBound >= 8 else {
            var number: UInt64 = 0
            for offset in range { number = number << 8 | UInt64(unsafeLoad(fromByteOffset: offset, as: UInt8.self)) }
            return number
        }
        let word = unsafeLoadUnaligned(fromByteOffset: range.upperBound &- 8, as: UInt64.self).bigEndian
        return word & (UInt64.max &>> (64 &- 8 &* (range.upperBound &- range.lowerBound)))
    }
}
