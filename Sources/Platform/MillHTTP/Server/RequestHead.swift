import MillEncoding

/// A request's method, target and headers, as they were sent.
package struct RequestHead {
    /// A header that may come only once came again. Two readers could each believe another of the values.
    package struct RepeatedHeader: Error, Equatable {
        let name: String
    }

    package enum BodyLength: Equatable {
        case declared(Int)
        case chunked
    }

    package let method: String
    /// The path and the query, with nothing decoded.
    package let target: Bytes
    private var text = Bytes()
    private var fields: [(name: Range<Int>, value: Range<Int>)] = []

    package init(method: String, target: Bytes) {
        self.method = method
        self.target = target
        text.reserveCapacity(768)
        fields.reserveCapacity(12)
    }

    package var path: ByteSlice { target.prefix { $0 != UInt8(ascii: "?") } }

    mutating func add(name: UnsafeRawBufferPointer, value: UnsafeRawBufferPointer) {
        let start = text.count
        text.append(copying: name.bytes)
        text.append(copying: value.bytes)
        fields.append((start..<start + name.count, start + name.count..<text.count))
    }

    package mutating func add(name: Bytes, value: Bytes) {
        name.withUnsafeBytes { name in value.withUnsafeBytes { add(name: name, value: $0) } }
    }

    /// Nil if the header is absent. Names match in either case.
    package func value(of name: String) throws(RepeatedHeader) -> ByteSlice? {
        var found: Range<Int>?
        for field in fields where isNamed(field.name, name) {
            guard found == nil else { throw RepeatedHeader(name: name) }
            found = field.value
        }
        return found.map { text[$0].withoutBlanks }
    }

    /// The items of a header that is a list, which may be spread over several lines.
    package func items(of name: String) -> [ByteSlice] {
        fields.filter { isNamed($0.name, name) }
            .flatMap { text[$0.value].split(separator: UInt8(ascii: ",")).map(\.withoutBlanks) }
    }

    /// Nil if a proxy could disagree about where the body ends, and so about what the next request is.
    package var bodyLength: BodyLength? {
        guard fields.allSatisfy({ text[$0.name].isToken }) else { return nil }
        do {
            switch (try value(of: "Content-Length"), try value(of: "Transfer-Encoding")) {
            case (nil, nil): return .declared(0)
            case (let digits?, nil) where digits.allSatisfy { $0.digit != nil }:
                return Int(String(decoding: digits, as: UTF8.self)).map(BodyLength.declared)
            case (nil, let coding?) where coding.equalsIgnoringCase("chunked"): return .chunked
            default: return nil
            }
        } catch {
            return nil
        }
    }

    private func isNamed(_ range: Range<Int>, _ name: String) -> Bool {
        range.count == name.utf8.count && text[range].equalsIgnoringCase(name)
    }
}

extension ArraySlice<UInt8> {
    /// What RFC 9110 allows as a method or a header's name.
    package var isToken: Bool {
        !isEmpty
            && allSatisfy { byte in
                (byte | 0x20) &- UInt8(ascii: "a") < 26 || byte == UInt8(ascii: "-") || byte.digit != nil
                    || "!#$%&'*+.^_`|~".utf8.contains(byte)
            }
    }

    /// Without the spaces and tabs at its ends.
    package var withoutBlanks: ByteSlice {
        func isBlank(_ byte: UInt8?) -> Bool { byte == 0x20 || byte == 0x09 }
        var rest = self
        while isBlank(rest.first) { rest.removeFirst() }
        while isBlank(rest.last) { rest.removeLast() }
        return rest
    }

    package func equalsIgnoringCase(_ ascii: String) -> Bool {
        func lowered(_ byte: UInt8) -> UInt8 { byte &- UInt8(ascii: "A") < 26 ? byte | 0x20 : byte }
        return elementsEqual(ascii.utf8) { lowered($0) == lowered($1) }
    }
}
