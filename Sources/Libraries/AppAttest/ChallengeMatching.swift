import MillCrypto
import MillEncoding

/// Whether what an app signed carries a challenge, for the pool and for the public verifier.
///
/// `anywhere` is how rules 2 differ from rules 1.
package enum ChallengeMatching {
    package static func hash(_ hash: ByteSlice, carries challenge: ByteSlice, anywhere: Bool) -> Bool {
        hash.hasSameBytes(as: challenge) || Digest(hash) == SHA256.hash(challenge)
            || anywhere && Spelling.raw.finds(challenge.span, in: hash.span)
    }

    /// `field` is the challenge's name in JSON client data.
    package static func clientData(_ data: ByteSlice, carries challenge: Span<UInt8>, in field: String, anywhere: Bool)
        -> Bool
    {
        let bytes = data.span
        return bytes.extracting(first: challenge.count).hasSameBytes(as: challenge)
            || bytes.extracting(last: challenge.count).hasSameBytes(as: challenge)
            || json(data, spells: challenge, in: field)
            || anywhere && Spelling.anyFinds(challenge, in: bytes)
    }

    /// As base64, as text or as hex.
    private static func json(_ data: ByteSlice, spells challenge: Span<UInt8>, in field: String) -> Bool {
        guard let value = try? JSONValue.string(named: field, in: data) else { return false }
        if value.isBase64(of: challenge) { return true }
        return value.mayFit(bytesMax: 2 * challenge.count)
            && value.utf8Satisfies { $0.hasSameBytes(as: challenge) || Hex.spells(challenge, in: $0) }
    }
}
