import AppAttest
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
            ChallengeMatching.hash(hash, carries: challenge, anywhere: rules >= .two)
        case .clientData(let data, let challenge?):
            ChallengeMatching.clientData(data, carries: challenge.span, in: field, anywhere: rules >= .two)
        }
    }
}

extension SignedBytes<Bytes> {
    package var clientDataHash: Bytes { slices.clientDataHash.bytes }

    package func carriesChallenge(inField field: String, under rules: Rules) -> Bool {
        slices.carriesChallenge(inField: field, under: rules)
    }
}
