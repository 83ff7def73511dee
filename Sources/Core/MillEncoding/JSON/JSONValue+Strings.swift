/// What a string stands for, with its escapes undone. Half a surrogate pair is no text, and gives nil too.
extension JSONValue {
    package var utf8: ByteSlice? {
        guard kind == .string else { return nil }
        guard !token.hasEscapes else { return withUTF8 { Bytes(copying: $0.bytes)[...] } }
        return document[document.startIndex + token.start + 1..<document.startIndex + token.end - 1]
    }

    package var string: String? { withUTF8 { String(decoding: $0) } }

    /// The time that it spells in RFC 3339 or, if `isLenient`, in one of its common variants.
    package func instant(isLenient: Bool) -> Instant? { withUTF8 { Instant(rfc3339: $0, isLenient: isLenient) } }

    /// Lends its UTF-8, which needs no array.
    @inline(always)
    private func withUTF8<Result>(_ read: (Span<UInt8>) -> Result?) -> Result? {
        guard kind == .string else { return nil }
        return JSONString.withText(of: token, in: document.span, read)
    }

    /// False also if it is no text.
    package func utf8Satisfies(_ test: (Span<UInt8>) -> Bool) -> Bool { withUTF8(test) ?? false }

    /// Whether it is a string with exactly these bytes.
    package func isString(_ text: String) -> Bool {
        kind == .string && JSONString.spells(text, in: document.span, at: token)
    }

    /// False for what is no string, or is too long as written to have so few bytes once its escapes are undone.
    package func mayFit(bytesMax: Int) -> Bool {
        kind == .string && token.inside.count <= JSONString.writtenPerByteMax * bytesMax
    }

    /// The bytes that it spells in base64.
    package var base64: Bytes? {
        var bytes = Bytes()
        return decodeBase64(onto: &bytes) ? bytes : nil
    }

    /// Appends the bytes that it spells in base64, or else nothing, and returns false.
    package func decodeBase64(onto bytes: inout Bytes) -> Bool {
        withBase64Digits { Base64.decodeUnbroken($0, onto: &bytes) } ?? false
    }

    /// Whether it spells exactly these bytes in base64.
    package func isBase64(of bytes: Span<UInt8>) -> Bool { withBase64Digits { Base64.spells(bytes, in: $0) } ?? false }

    /// The same as `base64` for exactly 32 bytes, with no array in between. Nil also if it has line breaks.
    package var base64Digest: Digest? {
        guard mayFit(bytesMax: Base64.encodedCount(of: Digest.byteCount)) else { return nil }
        return withUTF8 { Base64.decodeDigest($0) }
    }

    /// Lends its text without line breaks, which can stand in a string only as escapes.
    @inline(always)
    private func withBase64Digits(_ read: (Span<UInt8>) -> Bool?) -> Bool? {
        guard kind == .string else { return nil }
        return JSONString.withText(of: token, in: document.span, as: .base64, read)
    }
}
