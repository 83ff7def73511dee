import MillEncoding

/// A text and its signatures, as in c2sp.org/signed-note.
package struct SignedNote: Equatable, Sendable {
    struct Signature: Equatable {
        let keyName: ExactString
        /// The key ID, and then the signature.
        let bytes: Bytes
    }

    /// Room for the 16 signatures that a verifier must accept, of 5 KB each in base64.
    static let bytesMax = 128 << 10
    static let keyIDBytes = 4
    private static let dash = Bytes("\u{2014}".utf8)

    /// With its last line feed. It means nothing until a trusted key has verified it.
    let unverifiedText: Bytes
    let signatures: [Signature]

    package var bytes: Bytes {
        signatures.reduce(into: unverifiedText + [.lineFeed]) { note, signature in
            note += Self.dash + " \(signature.keyName) \(Base64.encode(signature.bytes))\n".utf8
        }
    }
}

extension SignedNote {
    package init?(parsing note: Bytes) {
        guard note.count <= Self.bytesMax, note.last == .lineFeed, String(utf8: note[...]) != nil,
            !note.contains(where: { $0 < UInt8(ascii: " ") && $0 != .lineFeed }),
            let blank = note.indices.dropFirst().last(where: { note[$0] == .lineFeed && note[$0 - 1] == .lineFeed })
        else { return nil }
        let lines = note[blank...].split(separator: .lineFeed)
        unverifiedText = Bytes(note[..<blank])
        signatures = lines.compactMap(Self.signature)
        guard !lines.isEmpty, signatures.count == lines.count else { return nil }
    }

    private static func signature(in line: ByteSlice) -> Signature? {
        let words = line.split(separator: UInt8(ascii: " "), omittingEmptySubsequences: false)
        guard words.count == 3, words[0] == dash[...], VerifierKey.isName(String(decoding: words[1], as: UTF8.self)),
            let bytes = Base64.decode(canonical: words[2]), bytes.count > keyIDBytes
        else { return nil }
        return Signature(keyName: ExactString(utf8: words[1]), bytes: bytes)
    }
}

extension UInt8 {
    static let lineFeed = UInt8(ascii: "\n")
}

extension Base64 {
    /// Only the standard alphabet with padding, which other verifiers of notes insist on.
    static func decode(canonical text: ByteSlice) -> Bytes? {
        decode(text).flatMap { encode($0).utf8.elementsEqual(text) ? $0 : nil }
    }
}
