import MillCrypto
import MillEncoding
import MillMessages

extension SignedBytes<ByteSlice> {
    var clientDataHash: ClientDataHash {
        switch self {
        case .challenge(let hashed), .clientData(let hashed, _): .computed(SHA256.hash(hashed))
        case .clientDataHash(let hash, _): .given(hash)
        }
    }

    /// Whether the signature binds the job's challenge. `field` is its name in JSON client data.
    func carriesChallenge(inField field: String, under rules: Rules) -> Bool {
        switch self {
        case .challenge: true
        case .clientData(_, nil), .clientDataHash(_, nil): false
        case .clientDataHash(let hash, let challenge?):
            hash.hasSameBytes(as: challenge) || Digest(hash) == SHA256.hash(challenge)
                || rules >= .two && Spelling.raw.finds(challenge.span, in: hash.span)
        case .clientData(let data, let challenge?):
            Self.clientData(data, carries: challenge.span, in: field)
                || rules >= .two && Spelling.anyFinds(challenge.span, in: data.span)
        }
    }

    private static func clientData(_ data: ByteSlice, carries challenge: Span<UInt8>, in field: String) -> Bool {
        let bytes = data.span
        return bytes.extracting(first: challenge.count).hasSameBytes(as: challenge)
            || bytes.extracting(last: challenge.count).hasSameBytes(as: challenge)
            || json(data, spells: challenge, in: field)
    }

    /// As base64, as text or as hex.
    private static func json(_ data: ByteSlice, spells challenge: Span<UInt8>, in field: String) -> Bool {
        guard let value = try? JSONValue.string(named: field, in: data) else { return false }
        if value.isBase64(of: challenge) { return true }
        return value.mayFit(bytesMax: 2 * challenge.count)
            && value.utf8Satisfies { $0.hasSameBytes(as: challenge) || Hex.spells(challenge, in: $0) }
    }
}

extension SignedBytes<Bytes> {
    package var clientDataHash: Bytes { slices.clientDataHash.bytes }

    package func carriesChallenge(inField field: String, under rules: Rules) -> Bool {
        slices.carriesChallenge(inField: field, under: rules)
    }
}
