/// A verified attestation.
public struct AttestationResult: Sendable {
    /// What to store.
    public let key: AttestedKey
    /// Such as "27.0.1". Apple does not document it, so it may be absent.
    public let osVersion: String?
    /// The build that made the attestation.
    public let build: AppBuild
    /// The attestation does not sign its receipt, so that can be damaged, swapped or late while the key is genuine.
    /// A server that limits the risk metric must count a failure here as over the limit.
    public let receipt: Result<FraudReceipt, ProofFailure>
}

/// A verified assertion, whose counter is used up only once ``key`` has been stored.
///
/// Store it with a write that succeeds only while the stored key still equals ``previousKey``, and serve the request
/// only after that. If the write finds another key there, verify the assertion again with that one.
public struct AssertionResult: Hashable, Sendable {
    /// What to store.
    public let key: AttestedKey
    /// The key that the assertion was verified with.
    public let previousKey: AttestedKey
    /// The assertion's counter.
    public let counter: UInt32
    /// The build that made the assertion.
    public let build: AppBuild

    /// The highest counter before this assertion.
    public var previousCounter: UInt32 { previousKey.counter }
    /// Whether a later assertion overtook this one, which only a counter window allows.
    public var isOutOfOrder: Bool { counter < previousCounter }
}
