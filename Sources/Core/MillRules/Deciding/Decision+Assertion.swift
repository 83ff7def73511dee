import AppAttest
import MillEncoding
import MillMessages

extension Decision {
    mutating func verifyAssertion(_ prepared: PreparedProof<Assertion>, under policy: Policy) throws(Rejection) {
        let proof = prepared.job
        let registration = try requireRegistered()
        // Before the counter, so that `counter_replayed` always means that the real key signed it.
        let signed: SignedAssertion
        do { signed = try prepared.object.signed(by: registration.publicKey, given: checked) } catch {
            throw Rejection(error)
        }
        let listed = policy.app(withIDHash: signed.rpIDHash).flatMap { $0.id == registration.appID ? $0 : nil }
        verdict.appID = listed?.name ?? registration.appID.string
        verdict.environment = registration.environment
        report(counter: signed.counter, extensions: signed.extensions)

        guard listed != nil || Digest(appID: registration.appID.string) == signed.rpIDHash else {
            throw Rejection(
                .appMismatch, "The key is for \(quoted(registration.appID.string)), but signed for another app.")
        }
        try require(registration.appID, toBe: proof.appID, of: "job")
        guard let app = listed else { throw Rejection.unknownApp(registration.appID.string) }
        try require(registration.environment, in: app, named: proof.environment, registeredIn: nil)
        try requireTrusted(registration.origin, by: policy)
        try requireSubject(proof.subject, toBe: registration.subject)
        try requireChallenge(in: proof, for: app)
        try requireUnused(signed.counter, among: registration.replayWindow, window: app.counterWindow)
        let challenges = try challengesAfterUse(of: proof, for: app)
        try enforceLimits(on: signed.extensions, for: app)
        try enforceRiskLimit(on: registration, for: app)
        // Rules 1 count nothing, which keeps the key in the state format that release 0.1.0 reads.
        let uses = job.rules >= .two ? registration.usesWithOneMore(at: job.time) : 0
        try enforceRateLimit(on: uses, for: app)

        verdict.previousCounter = registration.replayWindow.highest
        accept(proof, prepared.clientDataHash, for: app, as: registration)
        useKey(
            counter: signed.counter, uses: uses, subject: app.bindsSubject ? proof.subject : nil, challenges: challenges
        )
    }

    private func requireTrusted(_ origin: Registration.Origin, by policy: Policy) throws(Rejection) {
        let isTrusted =
            switch origin {
            case .apple, .imported: true
            case .testRoot(let fingerprint): policy.testRoots.contains(fingerprint)
            case .importedTestKey: !policy.testRoots.isEmpty
            }
        guard isTrusted else {
            throw Rejection(
                .untrustedChain, "The key was attested under a test root that is not in the policy's 'test_roots'.")
        }
    }

    private mutating func requireUnused(_ counter: UInt32, among replayWindow: ReplayWindow, window: UInt32)
        throws(Rejection)
    {
        switch replayWindow.judge(counter, window: window) {
        case .inOrder: return
        case .outOfOrder: verdict.flags.insert(.outOfOrder)
        case .replayed:
            throw Rejection(
                .counterReplayed, "Counter \(counter) has been used; the highest is \(replayWindow.highest).")
        case .stale:
            throw Rejection(
                .counterStale,
                "Counter \(counter) is more than 'counter_window' (\(window)) below the highest, \(replayWindow.highest); "
                    + "have the app sign the request again.")
        }
    }
}
