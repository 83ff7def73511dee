import MillCrypto
import MillEncoding

/// What a server stores for each key, beside the account that it belongs to.
public struct AttestedKey: Hashable, Sendable {
    /// The 65-byte uncompressed P-256 point.
    public let publicKey: [UInt8]
    /// Where the key was attested.
    public let environment: AppAttestEnvironment
    /// The highest counter that has been accepted.
    public let counter: UInt32
    /// The counters below ``counter`` that may still be accepted, lowest first. It is empty unless the verifier has a
    /// counter window. Losing it refuses overtaken requests, and lets no replay pass.
    public let skippedCounters: [UInt32]

    /// Makes a key again from what was stored. Every counter up to `counter` counts as used.
    public init(publicKey: some Sequence<UInt8>, environment: AppAttestEnvironment, counter: UInt32) {
        self.init(publicKey: publicKey, environment: environment, counter: counter, skippedCounters: [])
    }

    /// Makes a key again from what was stored, for a verifier with a counter window.
    public init(
        publicKey: some Sequence<UInt8>, environment: AppAttestEnvironment, counter: UInt32, skippedCounters: [UInt32]
    ) {
        self.publicKey = Bytes(publicKey)
        self.environment = environment
        self.counter = counter
        self.skippedCounters = skippedCounters
    }

    /// The key ID, as `generateKey` returns it. Store keys under this text, and not under the app's spelling of it.
    public var id: String { SHA256.hash(publicKey[...]).base64 }

    func checked(or kind: ProofFailure.Kind) throws(ProofFailure) -> P256PublicKey {
        guard let key = P256PublicKey(point: publicKey[...]) else {
            throw ProofFailure(kind, "The stored public key is not a 65-byte point on P-256.")
        }
        return key
    }

    /// The key as it is once `signed` has been accepted.
    ///
    /// Unlike the pool, it remembers no counter beyond the window. With no window, a store may compare only `counter`
    /// when it writes, and a list that two writers raced for could name a used counter to a later, wider window.
    func using(_ signed: UInt32, window: UInt32) throws(ProofFailure) -> AttestedKey {
        var replayWindow = ReplayWindow(highest: counter, unused: skippedCounters)
        switch replayWindow.judge(signed, window: window) {
        case .inOrder, .outOfOrder: break
        case .replayed where counter - signed <= window:
            throw ProofFailure(
                .counterReplayed,
                "Counter \(signed) has been used, and the highest is \(counter); have the app sign the request again.")
        case .replayed, .stale:
            throw ProofFailure(
                .counterStale,
                "Counter \(signed) is more than the counter window (\(window)) below the highest, \(counter); "
                    + "have the app sign the request again.")
        }
        replayWindow.use(signed)
        return AttestedKey(
            publicKey: publicKey, environment: environment, counter: replayWindow.highest,
            skippedCounters: replayWindow.unused(within: window))
    }
}

extension AttestedKey: Codable {
    private enum CodingKeys: CodingKey { case publicKey, environment, counter, skippedCounters }

    /// Reads what any release has encoded.
    public init(from decoder: any Decoder) throws {
        let members = try decoder.container(keyedBy: CodingKeys.self)
        self.init(
            publicKey: try members.decode([UInt8].self, forKey: .publicKey),
            environment: try members.decode(AppAttestEnvironment.self, forKey: .environment),
            counter: try members.decode(UInt32.self, forKey: .counter),
            skippedCounters: try members.decodeIfPresent([UInt32].self, forKey: .skippedCounters) ?? [])
    }

    /// Leaves ``skippedCounters`` out when it is empty.
    public func encode(to encoder: any Encoder) throws {
        var members = encoder.container(keyedBy: CodingKeys.self)
        try members.encode(publicKey, forKey: .publicKey)
        try members.encode(environment, forKey: .environment)
        try members.encode(counter, forKey: .counter)
        if !skippedCounters.isEmpty { try members.encode(skippedCounters, forKey: .skippedCounters) }
    }
}
