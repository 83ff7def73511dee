import MillEncoding

/// What is wrong with a JSON document that is not the one expected.
package struct DecodingFailure: Error, Equatable, Sendable {
    /// One sentence that names the member.
    package let detail: String
    /// Where in the document, in bytes.
    package let offset: Int

    package init(_ detail: String, at offset: Int) {
        self.detail = detail
        self.offset = offset
    }
}

/// A JSON value with its name for error messages. Each accessor takes one type, and converts nothing.
package struct JSONField {
    package internal(set) var value: JSONValue
    /// The member of a job that it is, whose name is looked up only for a message.
    var jobField: JobField?
    private let givenName: String

    init(name: String, value: JSONValue) {
        givenName = name
        self.value = value
    }

    package var name: String { jobField?.name ?? givenName }

    /// "'name' must be …, but is ….", where the last part defaults to the value itself.
    package func fault(mustBe expected: String, but found: String? = nil) -> DecodingFailure {
        DecodingFailure("'\(name)' must be \(expected), but \(found ?? "is \(shown)").", at: value.offset)
    }

    package func fault(mustBeOneOf names: [String]) -> DecodingFailure {
        let nearest = value.string.flatMap { nearestName(to: $0, among: names) }.map { "; the nearest is '\($0)'" }
        return fault(mustBe: "one of \(names.joined(separator: ", "))", but: "is \(shown)\(nearest ?? "")")
    }

    /// Never empty.
    package func text(bytesMax: Int = .max) throws(DecodingFailure) -> String {
        try exactText(bytesMax: bytesMax).string
    }

    /// The same as a slice of the document, unless it has escapes.
    package func exactText(bytesMax: Int = .max) throws(DecodingFailure) -> ExactString {
        guard let utf8 = value.utf8, !utf8.isEmpty else { throw fault(mustBe: "text") }
        guard utf8.count <= bytesMax else { throw fault(mustBe: "at most \(bytesMax) bytes", but: "has \(utf8.count)") }
        return ExactString(utf8: utf8)
    }

    /// Never empty.
    package func bytes(max: Int = .max) throws(DecodingFailure) -> Bytes {
        var decoded = Bytes()
        _ = try bytes(max: max, onto: &decoded)
        return decoded
    }

    /// As `bytes`, but appended. Returns where they lie.
    func bytes(max: Int = .max, onto decoded: inout Bytes) throws(DecodingFailure) -> Range<Int> {
        let start = decoded.count
        guard value.decodeBase64(onto: &decoded), decoded.count > start else {
            guard value.utf8?.isEmpty == false else { throw fault(mustBe: "bytes in base64") }
            throw fault(mustBe: "bytes in base64", but: "has other characters, or the wrong length or padding")
        }
        let range = start..<decoded.count
        guard range.count <= max else { throw fault(mustBe: "at most \(max) bytes", but: "has \(range.count)") }
        return range
    }

    package func keyID() throws(DecodingFailure) -> KeyID {
        if let keyID = value.base64Digest { return keyID }
        let bytes = try bytes()
        if let keyID = KeyID(bytes) { return keyID }
        let count = bytes.count
        let hint = count == 48 ? ", as hex would" : count == 44 ? ", as if encoded twice" : ""
        throw fault(mustBe: "32 bytes in base64, as iOS returns it", but: "has \(count)\(hint)")
    }

    package func integer<Number: FixedWidthInteger>(in range: ClosedRange<Number>) throws(DecodingFailure) -> Number {
        guard let number = value.integer.flatMap(Number.init(exactly:)), range.contains(number) else {
            throw fault(mustBe: "a whole number from \(range.lowerBound) to \(range.upperBound)")
        }
        return number
    }

    package func bool() throws(DecodingFailure) -> Bool {
        guard let bool = value.bool else { throw fault(mustBe: "true or false") }
        return bool
    }

    package func instant(under rules: Rules = .one) throws(DecodingFailure) -> Instant {
        let exact = value.integer ?? value.instant(isLenient: rules >= .two)?.milliseconds
        guard let exact, (Limits.earliestTime.milliseconds...Instant.latest.milliseconds).contains(exact) else {
            throw fault(mustBe: "RFC 3339 with an offset, or whole Unix milliseconds (not seconds), from 2020 to 9999")
        }
        return Instant(milliseconds: exact)
    }

    package func choice<Choice: RawRepresentable<String>>(among choices: [Choice]) throws(DecodingFailure) -> Choice {
        let text = value.string
        guard let choice = choices.first(where: { $0.rawValue == text }) else {
            throw fault(mustBeOneOf: choices.map(\.rawValue))
        }
        return choice
    }

    package func list<Element>(_ read: (JSONField) throws(DecodingFailure) -> Element) throws(DecodingFailure)
        -> [Element]
    {
        guard value.kind == .array else { throw fault(mustBe: "a list") }
        return try value.elements.enumerated().map { index, element throws(DecodingFailure) in
            try read(JSONField(name: "\(name)[\(index)]", value: element))
        }
    }

    package func object() throws(DecodingFailure) -> JSONObjectReader {
        guard let members = JSONObjectReader(value, path: "\(name).") else { throw fault(mustBe: "an object") }
        return members
    }

    private var shown: String {
        switch value.kind {
        case .array: "a list"
        case .object: "an object"
        case .string: value.string.map { $0.isEmpty ? "empty" : "the text \(quoted($0))" } ?? "half a surrogate pair"
        case .null, .bool, .number: String(decoding: value.written.prefix(40), as: UTF8.self)
        }
    }
}
