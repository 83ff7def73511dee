import MillCrypto
import MillEncoding
import MillMessages

/// A challenge that a front issued for the request's key, and that had not expired. Only `Challenges` makes one.
package struct VerifiedChallenge: Equatable {
    let text: Bytes
    let expiresAt: Instant

    fileprivate init(text: Bytes, expiresAt: Instant) {
        self.text = text
        self.expiresAt = expiresAt
    }
}

/// Issues and verifies challenges, and stores none.
///
/// One is the base64url of a nonce, its expiry in Unix milliseconds, and the start of an HMAC-SHA-256 over a label,
/// those two and the key ID. That is 48 bytes, so its 64 characters have no spare bits.
package struct Challenges {
    static let nonceBytes = 16
    private static let tagBytes = 24
    private static let characters = 64
    /// Keeps these tags apart from any other use of the same secret.
    private static let label = Bytes("attestmill challenge 1\n".utf8)

    private let keys: [HMAC]

    /// The first secret signs, and any verifies.
    package init(secrets: [Bytes]) {
        precondition(!secrets.isEmpty, "challenges need a secret")
        keys = secrets.map(HMAC.init)
    }

    package func issue(for keyID: KeyID, nonce: Bytes, expiresAt: Instant) -> String {
        precondition(nonce.count == Self.nonceBytes, "a nonce of \(nonce.count) bytes")
        var content = nonce
        content.append(bigEndian: expiresAt.milliseconds)
        return Base64.encodeURLSafe(content + Self.tag(of: content[...], for: keyID, under: keys[0]))
    }

    package func verify(_ text: ByteSlice, for keyID: KeyID, at now: Instant) throws(Refusal) -> VerifiedChallenge {
        // The decoder also takes the standard alphabet. A second spelling would be a second registered challenge.
        guard text.count == Self.characters, text.allSatisfy(Self.isURLSafeDigit), let bytes = Base64.decode(text)
        else { throw .challengeUnknown }
        let (content, tag) = (bytes.dropLast(Self.tagBytes), bytes.suffix(Self.tagBytes))
        var reader = ByteReader(content.dropFirst(Self.nonceBytes))
        guard keys.contains(where: { areEqualInConstantTime(Self.tag(of: content, for: keyID, under: $0), tag) }),
            let expiresAt = (try? reader.integer(Int64.self)).map(Instant.init(milliseconds:))
        else { throw .challengeUnknown }
        guard now <= expiresAt else { throw .challengeExpired }
        return VerifiedChallenge(text: Bytes(text), expiresAt: expiresAt)
    }

    private static func tag(of content: ByteSlice, for keyID: KeyID, under key: HMAC) -> ByteSlice {
        var message = label + content
        message.append(digest: keyID)
        return key.tag(of: message[...]).bytes.prefix(tagBytes)
    }

    private static func isURLSafeDigit(_ byte: UInt8) -> Bool {
        (byte | 0x20) &- UInt8(ascii: "a") < 26 || byte.digit != nil || byte == UInt8(ascii: "-")
            || byte == UInt8(ascii: "_")
    }
}
