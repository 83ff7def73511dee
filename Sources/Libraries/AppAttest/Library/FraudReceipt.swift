import MillEncoding
import MillPortability

/// A verified receipt.
public struct FraudReceipt: Hashable, Sendable {
    /// What to store, and later send to Apple to get a newer receipt.
    public let bytes: [UInt8]
    /// How many keys the device has attested for this app in 30 days. Only a refreshed receipt has it.
    public let riskMetric: UInt32?

    let createdInstant: Instant
    let notBeforeInstant: Instant?
    let expiryInstant: Instant

    init(_ bytes: Bytes, _ receipt: VerifiedReceipt) {
        self.bytes = bytes
        riskMetric = receipt.riskMetric
        createdInstant = receipt.createdAt
        notBeforeInstant = receipt.notBefore
        expiryInstant = receipt.expiresAt
    }

    /// When Apple made it.
    public var creationDate: Date { Date(timeIntervalSince1970: createdInstant.unixTime) }
    /// Apple will not refresh it before this time. Nil in an attestation's receipt, which can be refreshed at once.
    public var earliestRefreshDate: Date? { notBeforeInstant.map { Date(timeIntervalSince1970: $0.unixTime) } }
    /// Apple will not refresh it after this time.
    public var expirationDate: Date { Date(timeIntervalSince1970: expiryInstant.unixTime) }
}
