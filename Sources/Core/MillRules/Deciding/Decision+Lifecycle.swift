import MillEncoding
import MillMessages

/// The jobs that carry no proof.
extension Decision {
    mutating func register(_ challenge: RegisteredChallenge) throws(Rejection) {
        try requireNotRevoked()
        verdict.outcome = .applied
        let known = keyState.challenges
        guard !known.contains(where: { $0.hash == challenge.hash }) else { return }
        setKeyState(
            keyState.status, keyState.registration, challenges: known.suffix(KeyState.challengesMax - 1) + [challenge])
    }

    mutating func inspect() throws(Rejection) {
        guard keyState.status != .unattested else { throw Rejection.unknownKey }
        verdict.status = Verdict.KeyStatus(keyState.status)
        verdict.outcome = .applied
        guard let registration = keyState.registration else { return }
        verdict.appID = registration.appID.string
        verdict.environment = registration.environment
        verdict.subject = registration.subject
        verdict.counter = registration.replayWindow.highest
        verdict.riskMetric = registration.riskMetric
        verdict.registeredAt = registration.registeredAt
        verdict.lastUsedAt = registration.lastUsedAt
    }

    mutating func revoke() {
        verdict.outcome = .applied
        guard keyState.status == .unattested || keyState.status == .registered else { return }
        guard job.rules >= .two else { return setKeyState(.revoked, keyState.registration, challenges: []) }
        // A key that can be reinstated keeps its challenges, or a used one could then be registered again.
        let challenges = keyState.status == .registered ? keyState.challenges : []
        setKeyState(.revoked, keyState.registration, challenges: challenges, revokedAt: job.time)
    }

    mutating func reinstate() throws(Rejection) {
        guard keyState.status != .erased else {
            throw Rejection(
                .keyRevoked, "This key has been erased, which cannot be undone; the app must attest a new one.")
        }
        guard let registration = keyState.registration else {
            throw Rejection(
                .unknownKey, "No attestation or import has registered this key, so there is none to reinstate.")
        }
        verdict.outcome = .applied
        if keyState.status == .revoked { setKeyState(.registered, registration, challenges: keyState.challenges) }
    }

    mutating func erase() {
        verdict.outcome = .applied
        if keyState.status == .erased { return }
        setKeyState(.erased, challenges: [])
        receipt = .erase(keyID)
    }

    mutating func noteUnsupported(_ device: Job.UnsupportedDevice, under policy: Policy) throws(Rejection) {
        // No job may make its verdict large.
        verdict.appID = device.appID.string.utf8.count <= Limits.appIDBytesMax ? device.appID.string : nil
        verdict.subject = device.subject
        verdict.bundleVersion = device.bundleVersion
        verdict.osVersion = device.osVersion
        guard let app = policy.app(withID: device.appID) else { throw Rejection.unknownApp(device.appID.string) }
        guard app.reportOnly.contains(.unsupportedDevice) else {
            throw Rejection(
                .unsupportedDevice,
                "The device has no App Attest, and the policy's 'report_only' does not let that pass.")
        }
        verdict.outcome = .unverified
        verdict.rejection = Rejection(
            .unsupportedDevice, "The device has no App Attest, so nothing about it has been verified.")
    }
}
