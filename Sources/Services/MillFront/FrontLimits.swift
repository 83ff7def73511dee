/// The front's own limits. Those of its connections are in `ServerLimits`.
enum FrontLimits {
    /// Of a request that `/attest/check` hashes. None of it is kept.
    static let checkedBodyBytesMax = 16 << 20
    /// A real attestation is near 5.5 KB, most of it receipt.
    static let attestationBytesMax = 64 << 10
    /// W3C Trace Context asks that this much of `tracestate` be passed on.
    static let traceHeaderBytesMax = 512
    /// As hex, this is 128 bits.
    static let secretCharactersMin = 32
    /// Each secret is tried on every request.
    static let secretsMax = 64
    static let secretFileBytesMax = 64 << 10

    /// The last quarter of the connections never waits, so a 503 and a challenge can always be had at once.
    static func waitingMax(amongConnections count: Int) -> Int { count * 3 / 4 }
}
