import MillEncoding

/// What the app made its proof over. A challenge is always the one that this backend issued, never the app's copy.
/// If the app hashed base64 text, give the bytes of that text.
public struct AttestmillSignedData: Sendable {
    var challenge: Bytes?
    var clientData: Bytes?
    var clientDataHash: Bytes?
    var isChallengeChecked = false

    /// The app passed the SHA-256 of the challenge as `clientDataHash`.
    public static func challenge(_ challenge: some Sequence<UInt8>) -> AttestmillSignedData {
        AttestmillSignedData(challenge: Bytes(challenge))
    }

    /// The app passed the SHA-256 of `data`, such as a request's body. `data` must begin or end with the
    /// challenge, or be a JSON object that has it as `challenge`, in base64, in hex or as text. Under
    /// `"rules": 2` it may have it anywhere.
    public static func clientData(_ data: some Sequence<UInt8>, challenge: some Sequence<UInt8>) -> AttestmillSignedData
    {
        AttestmillSignedData(challenge: Bytes(challenge), clientData: Bytes(data))
    }

    /// The app passed the SHA-256 of `data`, under a policy with `"challenges": "optional"`.
    public static func clientData(_ data: some Sequence<UInt8>) -> AttestmillSignedData {
        AttestmillSignedData(clientData: Bytes(data))
    }

    /// The app passed these very bytes, under a policy with `"challenges": "optional"`. Work them out in the
    /// backend: a hash that the app sends proves nothing.
    public static func clientDataHash(_ hash: some Sequence<UInt8>) -> AttestmillSignedData {
        AttestmillSignedData(clientDataHash: Bytes(hash))
    }

    /// The app passed this hash of a body that is too large or too private for Kafka. Needs a policy with
    /// `"rules": 2`.
    ///
    /// The pool cannot see whether the body has the challenge, and takes the caller's word. So work the hash out in
    /// the backend, and find the challenge in those same bytes first.
    public static func clientDataHash(_ hash: some Sequence<UInt8>, checkedChallenge: some Sequence<UInt8>)
        -> AttestmillSignedData
    {
        AttestmillSignedData(challenge: Bytes(checkedChallenge), clientDataHash: Bytes(hash), isChallengeChecked: true)
    }
}
