import AppAttest
import MillEncoding
import MillMessages

extension Decision {
    mutating func refresh(_ receipt: Receipt, under policy: Policy) throws(Rejection) {
        var registration = try requireRegistered()
        let verified = try verify(receipt, of: registration, under: policy)
        guard let riskMetric = verified.riskMetric else {
            throw Rejection(
                .badReceipt, "A 'receipt' job needs Apple's answer of type RECEIPT, but this is of type ATTEST.")
        }
        try requireFresh(verified)
        if let stored = registration.receiptCreatedAt, verified.createdAt <= stored {
            throw Rejection(
                .badReceipt, "The receipt is of \(verified.createdAt), no newer than the stored one of \(stored).")
        }
        keep(receipt, verified, riskMetric: riskMetric, in: &registration)
        registration.hasBadReceipt = false
        verdict.outcome = .applied
        verdict.riskMetric = riskMetric
        setKeyState(.registered, registration, challenges: keyState.challenges)
    }

    func verify(_ receipt: Receipt, of registration: Registration, under policy: Policy) throws(Rejection)
        -> VerifiedReceipt
    {
        try rejectingOnFailure { () throws(ProofFailure) in
            try receipt.verified(
                by: policy.trust, appID: registration.appID.string, key: registration.publicKey, given: checked)
        }
    }

    func requireFresh(_ receipt: VerifiedReceipt) throws(Rejection) {
        try rejectingOnFailure { () throws(ProofFailure) in try receipt.checkFreshness(at: job.time) }
    }

    /// Makes it the key's newest receipt. If it has no risk metric, the previous metric is kept.
    mutating func keep(
        _ receipt: Receipt, _ verified: VerifiedReceipt, riskMetric: UInt32?, in registration: inout Registration
    ) {
        // First, since a metric that is kept takes its time from the receipt that is about to be replaced.
        if job.rules >= .two { registration.earlierMetricAt = riskMetric == nil ? registration.riskMetricAt : nil }
        registration.receiptCreatedAt = verified.createdAt
        registration.riskMetric = riskMetric ?? registration.riskMetric
        self.receipt = .keep(
            ReceiptRecord(
                keyID: keyID, appID: registration.appID.string, environment: registration.environment,
                receipt: Bytes(receipt.bytes), expiresAt: verified.expiresAt, notBefore: verified.notBefore,
                riskMetric: riskMetric))
    }
}
