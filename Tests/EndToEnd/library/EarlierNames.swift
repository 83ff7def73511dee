// Names that the examples of release 0.1.0 leave out, and that have a successor or have moved. Each `switch` has no
// `default`, so it stops compiling if its enum grows.

import AppAttest
import AttestmillClient

func use(_ verifier: AppAttestVerifier, _ result: AttestationResult, _ failure: ProofFailure) throws {
    var key = AttestedKey(publicKey: result.key.publicKey, environment: result.key.environment, counter: 1)
    let build: AppBuild = try verifier.verifyAssertion([0], by: &key, over: .hash([0]))
    let _: (UInt32?, String?) = (build.validationCategory, build.bundleVersion)
    let receipt = try verifier.verifyReceipt([0], for: key, unixTime: 0)
    let _: (Double, Double?, Double) = (receipt.createdAt, receipt.notBefore, receipt.expiresAt)
    let _: [ProofFailure.Reason] = ProofFailure.Reason.allCases
    switch failure.reason {
    case .malformedObject, .untrustedChain, .certificateExpired, .nonceMismatch, .keyIDMismatch, .appMismatch: break
    case .wrongEnvironment, .counterNotZero, .insecurePlatform, .badSignature, .counterReplayed, .badReceipt: break
    }
}

func use(_ client: AttestmillClient, _ error: AttestmillError) async throws {
    var configuration = AttestmillClient.Configuration(bootstrapServers: "", namespace: "")
    configuration.oauthToken = { (value: "", expiresAt: 0) }
    configuration.log = { (_: String) in }
    let _: AttestmillClient.SignedData = .clientDataHash([0], checkedChallenge: [0])
    let _: [AttestmillClient.Job] = [.challenge([0], keyID: "", expiresAt: 0), .unsupported(appID: "")]

    let start: AttestmillClient.VerdictStream.Start = .beginning
    let stream: AttestmillClient.VerdictStream = try await client.verdicts(from: start)
    let _: AttestmillClient.Bookmark = stream.bookmark
    guard let verdict: AttestmillClient.Verdict = try await stream.next() else { return }
    let _: AttestmillClient.Verdict.Outcome = verdict.outcome
    let _: (String?, Set<String>, String?) = (verdict.reason, verdict.flags, verdict.previousStatus)
    let _: [Double?] = [verdict.riskMetricAt, verdict.registeredAt, verdict.revokedAt]

    let _: Set<AttestmillError> = [error]
    switch error.kind as AttestmillError.Kind {
    case .configuration, .unavailable, .timedOut, .jobTooLarge, .verdictsDeleted: break
    }
}
