import AppAttest
import MillCrypto
import MillEncoding
import MillMessages

/// The checks that several types of job share.
extension Decision {
    mutating func requireNotRevoked() throws(Rejection) {
        switch keyState.status {
        case .revoked, .erased:
            throw Rejection(.keyRevoked, "This key has been revoked; the app must make and attest a new one.")
        case .unattested, .registered: return
        }
    }

    @inline(always)
    mutating func requireRegistered() throws(Rejection) -> Registration {
        try requireNotRevoked()
        guard keyState.status == .registered, let registration = keyState.registration else {
            throw Rejection.unknownKey
        }
        return registration
    }

    func require(_ appID: ExactString, toBe other: ExactString?, of owner: String) throws(Rejection) {
        guard let other, other != appID else { return }
        throw Rejection(.appMismatch, "The \(owner) is for \(quoted(other.string)), not \(quoted(appID.string)).")
    }

    /// The policy, the key if it is known, and the job if it names one, must all allow it.
    func require(
        _ environment: AppEnvironment, in app: Policy.App, named: AppEnvironment?, registeredIn own: AppEnvironment?
    ) throws(Rejection) {
        guard app.environments.contains(environment) else {
            throw Rejection(
                .wrongEnvironment,
                "The key is from the \(environment.rawValue) environment, which is not among the policy's "
                    + "'environments' for \(quoted(app.name)).")
        }
        if let own, own != environment {
            throw Rejection(
                .wrongEnvironment, "The key was registered in \(own.rawValue), not \(environment.rawValue).")
        }
        if let named, named != environment {
            throw Rejection(
                .wrongEnvironment, "The job asks for \(named.rawValue), but the key is from \(environment.rawValue).")
        }
    }

    /// The details leave the key's subject out: they would outlast its erasure in someone else's verdict.
    func requireSubject(_ named: ExactString?, toBe subject: ExactString?) throws(Rejection) {
        guard let subject else { return }
        guard let named else {
            throw Rejection(.subjectRequired, "This key was registered with a subject, so the job must name one.")
        }
        guard named == subject else {
            throw Rejection(.subjectMismatch, "This key belongs to another subject; make one key for each account.")
        }
    }

    mutating func requireChallenge(in proof: Job.Proof, for app: Policy.App) throws(Rejection) {
        let signed = proof.signed
        guard let challenge = signed.challenge else {
            if app.challenges == .optional { return }
            throw Rejection(
                .challengeRequired,
                "The job has no 'challenge', and the policy's 'challenges' is \(app.challenges.rawValue).")
        }
        guard challenge.count >= app.challengeBytesMin else {
            throw Rejection(
                .challengeTooShort,
                "The challenge has \(challenge.count) bytes, and 'min_challenge_bytes' is \(app.challengeBytesMin).")
        }
        guard proof.isChallengeChecked || signed.carriesChallenge(inField: app.challengeField, under: job.rules) else {
            throw Rejection.challengeMismatch(inField: app.challengeField, under: job.rules)
        }
    }

    /// Returns the key's challenges as they will be if this proof is accepted.
    mutating func challengesAfterUse(of proof: Job.Proof, for app: Policy.App) throws(Rejection)
        -> [RegisteredChallenge]
    {
        var challenges = keyState.challenges
        guard app.challenges == .registered else { return challenges }
        let hash = proof.signed.challenge.map { SHA256.hash($0) }
        guard let index = challenges.firstIndex(where: { $0.hash == hash }) else {
            throw Rejection(
                .challengeUnknown,
                "The challenge is not among this key's \(KeyState.challengesMax) newest; send a 'challenge' job first.")
        }
        guard !challenges[index].isUsed else {
            throw Rejection(.challengeUsed, "The challenge has been used; issue a new one.")
        }
        guard job.time <= challenges[index].expiresAt else {
            throw Rejection(
                .challengeExpired, "The challenge expired at \(challenges[index].expiresAt); issue a new one.")
        }
        challenges[index].isUsed = true
        return challenges
    }

    /// Copies a proof's values into the verdict as soon as its signature is verified, so that a spike of rejections can
    /// be traced to an app release.
    mutating func report(counter: UInt32, extensions: Extensions?) {
        verdict.counter = counter
        verdict.validationCategory = extensions?.validationCategory
        verdict.bundleVersion = extensions?.bundleVersion
    }

    @inline(always)
    mutating func accept(
        _ proof: Job.Proof, _ clientDataHash: ClientDataHash, for app: Policy.App, as registration: Registration
    ) {
        verdict.outcome = .accepted
        verdict.subject = proof.subject
        verdict.clientDataHash = clientDataHash
        verdict.challenge =
            switch (app.challenges, proof.isChallengeChecked) {
            case (.registered, _): .consumed
            case (_, true): .vouched
            case (_, false): proof.hasChallenge ? .matched : .unchecked
            }
        verdict.riskMetric = registration.riskMetric
        verdict.flags.formUnion(registration.flags)
    }
}

extension Rejection {
    static let unknownKey = Rejection(.unknownKey, "No attestation or import has registered this key; attest it first.")

    package static func challengeMismatch(inField field: String, under rules: Rules) -> Rejection {
        let expected =
            rules >= .two
            ? "contain it, as it is or in base64 or hex, and a hash must contain it, be its SHA-256 or come with "
                + "'challenge_checked'"
            : "begin or end with it, or have it in the JSON member \(quoted(field)), and a hash must be it or its SHA-256"
        return Rejection(
            .challengeMismatch, "What was signed does not carry the challenge: client data must \(expected).")
    }

    static func unknownApp(_ appID: String) -> Rejection {
        Rejection(
            .unknownApp, "The app \(quoted(appID, bytesMax: Limits.appIDBytesMax)) is not among the policy's 'apps'.")
    }
}
