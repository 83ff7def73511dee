package enum Base64 {
    /// Takes either alphabet and line breaks anywhere. Padding is absent or exact.
    package static func decode(_ text: Span<UInt8>) -> Bytes? {
        if let bytes = decodeUnbroken(text) { return bytes }
        let joined = Bytes(atMost: text.count) { writer in
            for index in text.indices { writer.put(text[index], if: !isLineBreak(text[index])) }
        }
        return joined.count < text.count ? decodeUnbroken(joined.span) : nil
    }

    package static func decode(_ text: ByteSlice) -> Bytes? { decode(text.span) }

    package static func decode(_ text: String) -> Bytes? { decode(ByteSlice(text.utf8)) }

    /// The standard alphabet, padded.
    package static func encode(_ bytes: Bytes) -> String {
        let text = Bytes(atMost: encodedCount(of: bytes.count)) { $0.put(base64: bytes.span.bytes) }
        return String(decoding: text, as: UTF8.self)
    }

    /// The URL alphabet, unpadded.
    package static func encodeURLSafe(_ bytes: Bytes) -> String {
        String(decoding: encode(bytes).utf8.filter { $0 != UInt8(ascii: "=") }.map(urlSafe), as: UTF8.self)
    }

    /// The URL alphabet's digit for one of the standard alphabet.
    static func urlSafe(_ digit: UInt8) -> UInt8 {
        digit == UInt8(ascii: "+") ? UInt8(ascii: "-") : digit == UInt8(ascii: "/") ? UInt8(ascii: "_") : digit
    }

    @inlinable
    package static func encodedCount(of byteCount: Int) -> Int { (byteCount + 2) / 3 * 4 }

    fileprivate static func digit(_ bits: UInt32) -> UInt8 {
        let alphabet: StaticString = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
        return alphabet.utf8Start[Int(bits & 63)]
    }

    /// Nil unless it spells exactly 32 bytes.
    package static func decodeDigest(_ text: Span<UInt8>) -> Digest? {
        guard let count = digitCount(of: text), count * 3 / 4 == Digest.byteCount else { return nil }
        var digest = Digest.zero
        return withUnsafeMutableBytes(of: &digest) { decode(text.extracting(first: count), into: $0) } ? digest : nil
    }

    @inline(always)
    static func isLineBreak(_ byte: UInt8) -> Bool { byte == 0x0A || byte == 0x0D }

    private static func decodeUnbroken(_ text: Span<UInt8>) -> Bytes? {
        var bytes = Bytes()
        return decodeUnbroken(text, onto: &bytes) ? bytes : nil
    }

    /// Appends nothing, and returns false, unless the text is base64 without line breaks.
    static func decodeUnbroken(_ text: Span<UInt8>, onto bytes: inout Bytes) -> Bool {
        guard let count = digitCount(of: text) else { return false }
        var isValid = false
        bytes.append(atMost: count * 3 / 4) { writer in
            isValid = decode(text.extracting(first: count), into: writer.skip(count * 3 / 4))
        }
        if !isValid { bytes.removeLast(count * 3 / 4) }
        return isValid
    }

    /// Whether `decodeUnbroken` would give exactly these bytes.
    static func spells(_ bytes: Span<UInt8>, in text: Span<UInt8>) -> Bool {
        guard let count = digitCount(of: text), count * 3 / 4 == bytes.count else { return false }
        return withUnsafeTemporaryAllocation(of: UInt8.self, capacity: bytes.count) { room in
            decode(text.extracting(first: count), into: UnsafeMutableRawBufferPointer(room))
                && UnsafeBufferPointer(room).span.hasSameBytes(as: bytes)
        }
    }

    /// Without the padding.
    @inline(always)
    private static func digitCount(of padded: Span<UInt8>) -> Int? {
        var count = padded.count
        if count > 0, count.isMultiple(of: 4) {
            for _ in 0..<2 where padded[count - 1] == UInt8(ascii: "=") { count -= 1 }
        }
        return count % 4 == 1 ? nil : count
    }

    /// Returns whether they all were digits. Most of a job is base64, so the sizes are checked once and not for each byte.
    private static func decode(_ text: Span<UInt8>, into room: UnsafeMutableRawBufferPointer) -> Bool {
        precondition(text.count % 4 != 1 && room.count == text.count * 3 / 4)
        let values = DigitValues.shared
        guard text.count > 0 else { return true }
        let last = (text.count &- 1) &>> 2
        var seen: UInt32 = 0
        @inline(always) func value(_ group: Int, _ place: Int) -> UInt32 {
            values[text[unchecked: 4 &* group &+ place], at: place]
        }
        // Each of these writes a fourth byte, which the next group overwrites.
        for group in 0..<last {
            let bytes = value(group, 0) | value(group, 1) | value(group, 2) | value(group, 3)
            seen |= bytes
            room.storeBytes(of: bytes.littleEndian, toByteOffset: 3 &* group, as: UInt32.self)
        }
        // The last group has two digits or more, and each further one completes a byte.
        let digits = text.count &- 4 &* last
        let bytes =
            value(last, 0) | value(last, 1) | (digits > 2 ? value(last, 2) : 0) | (digits > 3 ? value(last, 3) : 0)
        seen |= bytes
        room[3 &* last] = UInt8(truncatingIfNeeded: bytes)
        if digits > 2 { room[3 &* last &+ 1] = UInt8(truncatingIfNeeded: bytes >> 8) }
        if digits > 3 { room[3 &* last &+ 2] = UInt8(truncatingIfNeeded: bytes >> 16) }
        return seen != DigitValues.notADigit
    }
}

/// What each digit of either alphabet adds to a group's three bytes, the first lowest, at each of its four positions. It
/// is not an array, so that threads do not contend for its reference count.
private struct DigitValues: @unchecked Sendable {
    static let shared = DigitValues()
    static let notADigit = UInt32.max

    private let table = UnsafeMutablePointer<UInt32>.allocate(capacity: 4 * 256)

    private init() {
        table.initialize(repeating: Self.notADigit, count: 4 * 256)
        let urlDigits: [(UInt8, UInt32)] = [(UInt8(ascii: "-"), 62), (UInt8(ascii: "_"), 63)]
        for (digit, value) in (0..<64).map({ (Base64.digit($0), $0) }) + urlDigits {
            for place in 0..<4 { table[256 * place + Int(digit)] = (value << (26 - 6 * place)).byteSwapped }
        }
    }

    @inline(always)
    subscript(digit: UInt8, at place: Int) -> UInt32 { table[256 &* place &+ Int(digit)] }
}

/// The two digits for each value of twelve bits, the first lowest. Like `DigitValues`, it is not an array.
private struct DigitPairs: @unchecked Sendable {
    static let shared = DigitPairs()

    private let table = UnsafeMutablePointer<UInt16>.allocate(capacity: 1 << 12)

    private init() {
        for bits: UInt32 in 0..<1 << 12 {
            table[Int(bits)] = UInt16(Base64.digit(bits >> 6)) | UInt16(Base64.digit(bits)) << 8
        }
    }

    /// The four digits for the lowest 24 bits, in memory order.
    @inline(always)
    func digits(of bits: UInt32) -> UInt32 {
        (UInt32(table[Int(bits >> 12 & 0xFFF)]) | UInt32(table[Int(bits & 0xFFF)]) << 16).littleEndian
    }
}

extension ByteWriter {
    /// The standard alphabet, padded.
    package mutating func put(base64 bytes: RawSpan) {
        let room = skip(Base64.encodedCount(of: bytes.byteCount))
        guard bytes.byteCount > 0 else { return }
        let pairs = DigitPairs.shared
        let last = (bytes.byteCount - 1) / 3
        // Each of these reads a fourth byte, which belongs to the next group.
        for group in 0..<last {
            let bits = bytes.unsafeLoadUnaligned(fromUncheckedByteOffset: 3 &* group, as: UInt32.self).bigEndian >> 8
            room.storeBytes(of: pairs.digits(of: bits), toByteOffset: 4 &* group, as: UInt32.self)
        }
        let missing = 3 * last + 3 - bytes.byteCount
        let bits = UInt32(truncatingIfNeeded: bytes.bigEndianNumber(in: 3 * last..<bytes.byteCount)) &<< (8 * missing)
        room.storeBytes(of: pairs.digits(of: bits), toByteOffset: 4 * last, as: UInt32.self)
        if missing > 0 { room[room.count - 1] = UInt8(ascii: "=") }
        if missing > 1 { room[room.count - 2] = UInt8(ascii: "=") }
    }

    package mutating func put(base64 digest: Digest) { withUnsafeBytes(of: digest) { put(base64: $0.bytes) } }
}
