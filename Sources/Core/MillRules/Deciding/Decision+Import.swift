import AppAttest
import MillCrypto
import MillEncoding
import MillMessages

extension Decision {
    mutating func importKey(
        _ imported: Job.Import, _ publicKey: P256PublicKey, _ receipt: Receipt?, under policy: Policy
    ) throws(Rejection) {
        guard policy.allowsImport else {
            throw Rejection(
                .notPermitted, "Imports bypass Apple's proof; set 'allow_import' in the policy for a migration.")
        }
        guard publicKey.keyID == keyID else {
            throw Rejection(
                .keyIDMismatch, "The SHA-256 of 'public_key' is \(Base64.encode(publicKey.keyID.bytes)), not 'key_id'.")
        }
        guard let app = policy.app(withID: imported.appID) else { throw Rejection.unknownApp(imported.appID.string) }
        let registered = keyState.registration
        try require(imported.environment, in: app, named: nil, registeredIn: registered?.environment)
        try requireNotRevoked()
        try require(app.id, toBe: registered?.appID, of: "key")
        try requireSubject(imported.subject, toBe: registered?.subject)

        var registration = registered ?? Registration(importing: imported, publicKey, at: job.time)
        if let receipt {
            let verified = try verify(receipt, of: registration, under: policy)
            if registration.receiptCreatedAt.map({ $0 < verified.createdAt }) ?? true {
                keep(receipt, verified, riskMetric: verified.riskMetric, in: &registration)
            }
        }
        registration.replayWindow.useAll(through: imported.counter)
        verdict.outcome = .applied
        if registration != registered { setKeyState(.registered, registration, challenges: keyState.challenges) }
    }
}

extension Registration {
    fileprivate init(importing job: Job.Import, _ publicKey: P256PublicKey, at time: Instant) {
        self.init(
            publicKey: publicKey, appID: job.appID, environment: job.environment, subject: job.subject,
            origin: job.flags.contains(.testRoot) ? .importedTestKey : .imported,
            replayWindow: ReplayWindow(usedThrough: job.counter), registeredAt: time)
        hasBadReceipt = job.flags.contains(.badReceipt)
        lastUsedAt = job.lastUsedAt
    }
}
