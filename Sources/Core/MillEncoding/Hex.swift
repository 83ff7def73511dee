package enum Hex {
    private static let digits = Bytes("0123456789abcdef".utf8)

    /// In lower case.
    package static func encode(_ bytes: some Sequence<UInt8>) -> String {
        String(decoding: bytes.flatMap { [digits[Int($0 >> 4)], digits[Int($0 & 15)]] }, as: UTF8.self)
    }

    /// Takes either case.
    package static func decode(_ text: ByteSlice) -> Bytes? {
        guard text.count.isMultiple(of: 2) else { return nil }
        var bytes = Bytes()
        bytes.reserveCapacity(text.count / 2)
        for index in stride(from: text.startIndex, to: text.endIndex, by: 2) {
            guard let high = value(of: text[index]), let low = value(of: text[index + 1]) else { return nil }
            bytes.append(high << 4 | low)
        }
        return bytes
    }

    package static func decode(_ text: String) -> Bytes? { decode(ByteSlice(text.utf8)) }

    /// Whether `decode` would give exactly these bytes.
    package static func spells(_ bytes: Span<UInt8>, in text: Span<UInt8>) -> Bool {
        text.count == 2 * bytes.count
            && bytes.indices.allSatisfy {
                value(of: text[2 * $0]) == bytes[$0] >> 4 && value(of: text[2 * $0 + 1]) == bytes[$0] & 15
            }
    }

    static func value(of digit: UInt8) -> UInt8? {
        switch digit {
        case UInt8(ascii: "0")...UInt8(ascii: "9"): digit - UInt8(ascii: "0")
        case UInt8(ascii: "a")...UInt8(ascii: "f"): digit - UInt8(ascii: "a") + 10
        case UInt8(ascii: "A")...UInt8(ascii: "F"): digit - UInt8(ascii: "A") + 10
        default: nil
        }
    }
}

extension ByteWriter {
    mutating func put(hex bytes: Span<UInt8>, inUpperCase: Bool) {
        let digits: StaticString = inUpperCase ? "0123456789ABCDEF" : "0123456789abcdef"
        for index in bytes.indices {
            put(digits.utf8Start[Int(bytes[index] >> 4)])
            put(digits.utf8Start[Int(bytes[index] & 15)])
        }
    }
}
