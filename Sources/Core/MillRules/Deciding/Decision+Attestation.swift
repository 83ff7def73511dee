import AppAttest
import MillEncoding
import MillMessages

extension Decision {
    mutating func verifyAttestation(_ prepared: PreparedProof<Attestation>, under policy: Policy) throws(Rejection) {
        let proof = prepared.job
        let attestation = prepared.object
        let certified = try certify(attestation, under: policy)
        guard let app = policy.app(withIDHash: certified.rpIDHash) else {
            verdict.appID = certified.appID
            throw Rejection.unknownApp(of: certified)
        }
        let registered = keyState.registration
        try require(app.id, toBe: proof.appID, of: "job")
        try require(app.id, toBe: registered?.appID, of: "key")
        guard let environment = verdict.environment else {
            throw Rejection(.wrongEnvironment, "The attestation's aaguid is neither production's nor development's.")
        }
        try require(environment, in: app, named: proof.environment, registeredIn: registered?.environment)
        guard certified.counter == 0 else { throw Rejection(.counterNotZero(certified.counter)) }
        guard !certified.isInsecureMac else { throw Rejection(.insecureMac) }
        try requireChallenge(in: proof, for: app)
        try requireNotRevoked()
        try requireSubject(proof.subject, toBe: registered?.subject)
        guard registered == nil else {
            throw Rejection(
                .keyAlreadyRegistered, "The proof holds, but the key is already registered; use assertions now.")
        }
        let challenges = try challengesAfterUse(of: proof, for: app)

        var registration = Registration(
            publicKey: certified.publicKey, appID: app.id, environment: environment, subject: proof.subject,
            origin: certified.testRoot.map { .testRoot(fingerprint: $0) } ?? .apple,
            replayWindow: ReplayWindow(usedThrough: 0), registeredAt: job.time)
        let receipt = try checkReceipt(attestation.receipt, of: registration, for: app, under: policy)
        try enforceLimits(on: certified.extensions, for: app)

        if let receipt {
            keep(attestation.receipt, receipt, riskMetric: nil, in: &registration)
        } else {
            registration.hasBadReceipt = true
        }
        verdict.publicKey = certified.publicKey.point
        verdict.osVersion = certified.osVersion
        accept(proof, prepared.clientDataHash, for: app, as: registration)
        setKeyState(.registered, registration, challenges: challenges)
    }

    private mutating func certify(_ attestation: Attestation, under policy: Policy) throws(Rejection)
        -> CertifiedAttestation
    {
        do {
            let certified = try attestation.certified(by: policy.trust, at: job.time, keyID: keyID, given: checked)
            report(attestation, under: policy)
            return certified
        } catch {
            // The key ID is the only check that runs after the chain and the nonce have passed.
            if error.kind == .keyIDMismatch { report(attestation, under: policy) }
            throw Rejection(error)
        }
    }

    private mutating func report(_ attestation: Attestation, under policy: Policy) {
        let data = attestation.unverified
        verdict.appID = policy.app(withIDHash: data.rpIDHash)?.name
        verdict.environment = attestation.credential.environment.map(AppEnvironment.init)
        report(counter: data.counter, extensions: data.extensions)
    }

    /// Nil for a damaged receipt that the policy lets pass. One whose only fault is its age is still worth keeping.
    private mutating func checkReceipt(
        _ receipt: Receipt, of registration: Registration, for app: Policy.App, under policy: Policy
    ) throws(Rejection) -> VerifiedReceipt? {
        var verified: VerifiedReceipt?
        do throws(Rejection) {
            let genuine = try verify(receipt, of: registration, under: policy)
            verified = genuine
            try requireFresh(genuine)
        } catch {
            try enforce(error, orFlag: .badReceipt, for: app)
        }
        return verified
    }
}

extension AppEnvironment {
    package init(_ environment: AppAttest.Environment) {
        switch environment {
        case .production: self = .production
        case .development: self = .development
        }
    }
}

extension Rejection {
    fileprivate static func unknownApp(of certified: CertifiedAttestation) -> Rejection {
        certified.appID.map(unknownApp)
            ?? Rejection(
                .unknownApp,
                "No app in the policy has the App ID whose SHA-256 is \(Hex.encode(certified.rpIDHash.bytes)).")
    }
}
