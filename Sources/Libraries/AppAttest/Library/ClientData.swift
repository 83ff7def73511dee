import MillCrypto
import MillEncoding

/// What the app passed to App Attest as `clientDataHash`, and the challenge that it must carry.
///
/// A challenge is always the one that this server issued, never the app's copy. If the app hashed base64 text, give the
/// bytes of that text.
public struct ClientData: Sendable {
    private enum Carrier {
        case itself
        case data(Bytes)
        case hash
    }

    package let clientDataHash: Bytes
    private var challenge: (bytes: Bytes, carrier: Carrier)?

    /// The app passed the SHA-256 of the challenge.
    public static func challenge(_ challenge: some Sequence<UInt8>) -> ClientData {
        let challenge = Bytes(challenge)
        return data(challenge).expecting(challenge, in: .itself)
    }

    /// The app passed the SHA-256 of these bytes, such as a request's body. They must have the challenge somewhere: as
    /// it is, in base64 of either alphabet, or in hex.
    public static func data(_ bytes: some Sequence<UInt8>, challenge: some Sequence<UInt8>) -> ClientData {
        let bytes = Bytes(bytes)
        return data(bytes).expecting(Bytes(challenge), in: .data(bytes))
    }

    /// The app passed these very bytes, which must contain the challenge or be its SHA-256.
    public static func hash(_ bytes: some Sequence<UInt8>, challenge: some Sequence<UInt8>) -> ClientData {
        hash(bytes).expecting(Bytes(challenge), in: .hash)
    }

    /// The app passed the SHA-256 of these bytes. No challenge is looked for, so that is left to the caller.
    public static func data(_ bytes: some Sequence<UInt8>) -> ClientData {
        ClientData(clientDataHash: SHA256.hash(ByteSlice(bytes)).bytes)
    }

    /// The app passed these very bytes. No challenge is looked for. Work them out on the server: a hash that the app
    /// sends proves nothing.
    public static func hash(_ bytes: some Sequence<UInt8>) -> ClientData { ClientData(clientDataHash: Bytes(bytes)) }

    private func expecting(_ challenge: Bytes, in carrier: Carrier) -> ClientData {
        ClientData(clientDataHash: clientDataHash, challenge: (challenge, carrier))
    }

    func checkChallenge(under options: AppAttestVerifier.Options) throws(ProofFailure) {
        guard let (challenge, carrier) = challenge else { return }
        guard challenge.count >= options.minimumChallengeLength else {
            throw ProofFailure(
                .challengeTooShort,
                "The challenge has \(challenge.count) bytes, and the minimum is \(options.minimumChallengeLength).")
        }
        let isCarried =
            switch carrier {
            case .itself: true
            case .data(let data):
                ChallengeMatching.clientData(
                    data[...], carries: challenge.span, in: options.challengeField, anywhere: true)
            case .hash: ChallengeMatching.hash(clientDataHash[...], carries: challenge[...], anywhere: true)
            }
        guard isCarried else {
            throw ProofFailure(
                .challengeMismatch,
                "What was signed does not carry the challenge: client data must contain it, as it is or in base64 or "
                    + "hex, and a hash must contain it or be its SHA-256.")
        }
    }
}
