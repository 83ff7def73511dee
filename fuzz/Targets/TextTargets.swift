import CMillOpenSSL
import Glibc
import MillCommand
import MillEncoding
import MillFixtures
import MillNamespace

extension FuzzTarget {
    static let json = FuzzTarget(name: "json") {
        [
            #"{"a": [0, -1.5e+3, 9223372036854775807, true, false, null], "a": {}, "": []}"#,
            #" ["\"\\\/\b\f\n\r\t\u00e9\ud83d\ude00", "\ud83d", "é😀 and more than sixteen plain bytes"] "#,
        ].bytes
    } check: { input in
        guard let value = try? JSONValue(parsing: input) else { return false }
        try require(String(utf8: input[...]) != nil, "JSON is UTF-8")
        let compact = try rewritten(value)
        try require(try rewritten(JSONValue(parsing: compact)) == compact, "what is written is read back the same")
        return true
    }

    /// Also hex, and PEM, which holds base64.
    static let base64 = FuzzTarget(name: "base64") {
        ["", "QQ==", "QUI", "+/-_\r\nQUJD", "00fFa9", "Bag\n" + PEM.encode(Bytes(0...99), label: "KEY")].bytes
    } check: { input in
        var expected = Bytes(repeating: 0, count: input.count / 3 * 4 + 5)
        let length = Int(EVP_EncodeBlock(&expected, input, Int32(input.count)))
        try require(Base64.encode(input).utf8.elementsEqual(expected[..<length]), "OpenSSL encodes the same")
        try require(Base64.decode(expected[..<length]) == input, "base64 comes back")
        try require(Base64.decode(Base64.encodeURLSafe(input)) == input, "URL-safe base64 comes back")

        let (hex, pem) = (Hex.decode(input.shifted), PEM.decode(String(decoding: input, as: UTF8.self), label: "KEY"))
        if let hex { try require(Hex.encode(hex).utf8.elementsEqual(input.map { $0 | 0x20 }), "hex loses only case") }
        if let pem { try require(PEM.decode(PEM.encode(pem, label: "KEY"), label: "KEY") == pem, "PEM comes back") }
        guard let decoded = Base64.decode(input.shifted) else { return hex != nil || pem != nil }
        // The last digit may have bits to spare.
        let digits = input.filter { !"=\r\n".utf8.contains($0) }.map { $0 == 0x2D ? 0x2B : $0 == 0x5F ? 0x2F : $0 }
        let again = Base64.encode(decoded).utf8.filter { $0 != UInt8(ascii: "=") }
        try require(again.count == digits.count && again.dropLast() == digits.dropLast(), "no digit is lost")
        return true
    }

    /// RFC 3339, and the two forms that certificates use.
    static let time = FuzzTarget(name: "time") {
        [
            "2024-02-29T23:59:60.123456789+14:00", "0000-01-01t00:00:00z", "9999-12-31T23:59:59.9-00:00",
            "2026-11-02 09:30:00+0530", "2026-11-02 09:30:00.25-05", "491231235959Z", "20500101000000Z",
        ].bytes
    } check: { input in
        let inCertificate = [ASN1Tag.utcTime, .generalizedTime].compactMap { tag in
            try? ASN1Reader(DER.element(tag, input).shifted).last(tag).time()
        }
        let (strict, lenient) = (Instant(rfc3339: input.shifted), Instant(rfc3339: input.shifted, isLenient: true))
        try require(strict == nil || strict == lenient, "leniency changes no time")
        guard let instant = lenient ?? inCertificate.first else { return false }
        try require(Instant(rfc3339: instant.rfc3339) == instant, "a time comes back")

        var (seconds, utc) = (time_t((Double(instant.milliseconds) / 1000).rounded(.down)), tm())
        gmtime_r(&seconds, &utc)
        let expected = [utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec]
        let written = instant.rfc3339.split { !$0.isNumber }.compactMap { Int32($0) }
        try require(written.starts(with: expected), "the C library gives the same date")
        if !inCertificate.isEmpty || input.last == UInt8(ascii: "Z") {
            let (given, again) = (input.filter { $0.digit != nil }, instant.rfc3339.utf8.filter { $0.digit != nil })
            let toTheMinute = again.prefix(12).suffix(input.count == 13 ? 10 : 12)
            try require(given.starts(with: toTheMinute), "a time in UTC keeps its digits")
        }
        return true
    }

    /// A pattern's length, the pattern, and the text to search.
    static let search = FuzzTarget(name: "search") {
        ["\u{5}aabaaxaabaabaaba and more", "\u{3}???a=Pz8\\/&b", "\u{2}jk<6A6B>"].bytes
    } check: { input in
        guard let count = input.first.map(Int.init), (1..<input.count).contains(count) else { return false }
        let (pattern, text) = (Bytes(input[1...count]), Bytes(input[(count + 1)...]))
        let expected = text.indices.contains { text[$0...].starts(with: pattern) }
        try require(text.span.contains(pattern.span) == expected, "a search finds what trying each place does")
        return Spelling.anyFinds(pattern.span, in: text.span)
    }

    /// Java's settings files.
    static let properties = FuzzTarget(name: "properties") {
        [
            "# note\r\n[kafka]\nbootstrap.servers = 'a:1' # here\nsasl.password=a\\b\nclient.id: \\u00e9\\t\n",
            "sasl.jaas.config=x.PlainLoginModule required \\\n  username=\"a\" \\\n  password='b';\n",
        ].bytes
    } check: { input in
        guard let settings = try? PropertiesFile.parse(input, path: "file") else { return false }
        let withComment = try PropertiesFile.parse(Bytes("#\n".utf8) + input, path: "file")
        try require(
            withComment.map { [$0.name, $0.value] } == settings.map { [$0.name, $0.value] }, "a comment changes nothing"
        )
        return true
    }
}

/// Takes a value apart through its accessors, and writes it again with no white space.
private func rewritten(_ value: JSONValue) throws -> Bytes {
    try require((try? JSONValue(parsing: Bytes(value.written)))?.kind == value.kind, "each part is JSON by itself")
    var json = Bytes()
    if value.kind == .object {
        let members = try value.members.map { try rewritten($0.name) + ":".utf8 + rewritten($0.value) }
        json = Bytes("{".utf8) + members.joined(separator: ",".utf8) + "}".utf8
    } else if value.kind == .array {
        json = Bytes("[".utf8) + (try value.elements.map(rewritten)).joined(separator: ",".utf8) + "]".utf8
    } else if let text = value.string {
        try require(value.isString(text), "a string is UTF-8 once its escapes are undone")
        json.append(jsonString: text)
    } else if let number = value.integer {
        json += String(number).utf8
    } else {
        json += value.written
    }
    return json
}
