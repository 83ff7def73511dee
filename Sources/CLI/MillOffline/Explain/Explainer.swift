import AppAttest
import MillCrypto
import MillEncoding
import MillMessages
import MillRules

/// A key that an earlier attestation or import of the same input brought.
struct KnownKey {
    let publicKey: P256PublicKey
    let appID: ExactString?
    let environment: AppEnvironment?
}

/// Runs every check that it has the inputs for. Unlike a worker it goes on after a failure, and makes guesses.
struct Explainer {
    let input: ExplainInput
    let context: ProofContext
    let known: KnownKey?
    let policy: Policy?
    let time: Instant
    var report = Checklist()
    var introducedKey: KnownKey?

    init(_ input: ExplainInput, context: ProofContext, known: KnownKey?, policy: Policy?, now: Instant) {
        self.input = input
        self.context = context
        self.known = known
        self.policy = policy
        time = context.time ?? now
    }

    var trust: TrustStore { policy?.trust ?? TrustStore() }

    var rules: Rules { policy?.rules ?? .latest }

    var publicKey: P256PublicKey? { context.publicKey ?? known?.publicKey }

    mutating func run() {
        let id = input.job?.envelope.id.map { ", job \(quoted($0.string))" } ?? ""
        report.title =
            (input.type?.rawValue ?? "unknown type") + id
            + (input.object.map { ", \($0.count) bytes" } ?? "")
        switch input.job?.job {
        case .success: report.pass("job")
        case .failure(let rejection): report.fail("job", rejection.reason, rejection.detail)
        case nil: break
        }
        if input.lostPlusSigns {
            report.fail("base64", .malformedJob, "The object has spaces, and is whole with a plus sign for each.")
            report.diagnose(
                "A URL or a form has turned plus signs into spaces. Percent-encode the base64, or use JSON.")
        }
        switch (input.type, input.object) {
        case (.attestation, let object?): examineAttestation(object)
        case (.assertion, let object?): examineAssertion(object)
        case (.receipt, let object?): examineReceipt(object)
        case (.import, _):
            introducedKey = context.publicKey.map {
                KnownKey(publicKey: $0, appID: context.appID, environment: context.environment)
            }
            checkKeyID(of: context.publicKey)
        default: break
        }
    }

    mutating func show(_ data: AuthenticatorData) {
        report.show("App ID hash", Hex.encode(data.rpIDHash.bytes))
        report.show("flags", "0x" + Hex.encode([data.flags]))
        report.show("counter", data.counter)
        guard let extensions = data.extensions else { return }
        let name = Policy.App.categoryNames.first { $0.value == extensions.validationCategory }?.key
        report.show(
            "validation category", extensions.validationCategory.map { "\($0)" + (name.map { " (\($0))" } ?? "") })
        report.show("bundle version", extensions.bundleVersion)
        if !extensions.isTrusted {
            report.diagnose(
                "The ED flag is clear, so the app could have written the extensions, and a policy ignores them.")
        } else if name == "development" {
            report.diagnose("This is a development build by its signature, whichever environment it uses.")
        }
    }

    mutating func diagnoseUnreadable(_ object: Bytes) {
        if let actual = ExplainInput.type(of: object), actual != input.type {
            let member = actual == .receipt ? "receipt" : "object"
            report.diagnose("The object belongs in a job of type \(actual.rawValue), as its '\(member)'.")
        } else if Base64.decode(object[...]).flatMap(ExplainInput.type(of:)) != nil {
            report.diagnose("The object is base64 encoded twice. Encode it once.")
        }
    }

    /// `verifies` says whether the proof was made over a given clientDataHash.
    mutating func diagnoseClientData(for rpIDHash: Digest, _ verifies: (Bytes) -> Bool, orElse otherCause: String) {
        guard let signed = context.signed else { return }
        let advice = ClientDataAdvice(for: context, of: policy?.app(withIDHash: rpIDHash), under: rules)
        let guesses = ClientDataGuess.all(for: signed, written: context.written, challengeField: advice.challengeField)
        let diagnosis = guesses.first { verifies($0.clientDataHash) }.map { "\($0.mistake) \(advice.remedy(for: $0))" }
        report.diagnose(diagnosis ?? "No common mistake with the client data makes it hold. \(otherCause)")
    }

    mutating func checkChallenge(for rpIDHash: Digest) {
        guard let signed = context.signed, signed.challenge != nil, context.clientData ?? context.clientDataHash != nil
        else {
            return
        }
        if context.isChallengeChecked, rules >= .two { return report.pass("challenge", "the backend vouches for it") }
        let advice = ClientDataAdvice(for: context, of: policy?.app(withIDHash: rpIDHash), under: rules)
        guard !advice.isChallengeCarried(by: signed) else { return report.pass("challenge") }
        let mismatch = Rejection.challengeMismatch(inField: advice.challengeField, under: rules)
        report.fail("challenge", mismatch.reason, mismatch.detail)
        if report.hasPassed("nonce") || report.hasPassed("signature") {
            report.diagnose(advice.diagnoseChallenge(in: signed))
        }
    }

    mutating func checkKeyID(of key: P256PublicKey?) {
        guard let given = context.keyID else { return }
        guard let actual = key?.keyID else { return report.diagnose(IdentityMistake.ofKeyID(given, actual: nil)) }
        guard given != actual.bytes else { return report.pass("key ID") }
        report.fail("key ID", .keyIDMismatch, "The key's ID is \(Base64.encode(actual.bytes)), not the one given.")
        report.diagnose(IdentityMistake.ofKeyID(given, actual: actual))
    }

    /// `knownAppID` is the App ID that has this hash, where the proof or its key says so.
    mutating func checkApp(_ hash: Digest, knownAppID: ExactString?) {
        let found = knownAppID.map { quoted($0.string) } ?? "one with another hash"
        let expected: [ExactString]
        if let named = context.appID ?? known?.appID, Digest(appID: named.string) != hash {
            report.fail("app", .appMismatch, "The app should be \(quoted(named.string)), but is \(found).")
            expected = [named]
        } else if let policy, policy.app(withIDHash: hash) == nil {
            report.fail("app", .unknownApp, "The app should be one of the policy's, but is \(found).")
            expected = policy.apps.map(\.id)
        } else if let named = context.appID ?? policy?.app(withIDHash: hash)?.id {
            return report.pass("app", named.string)
        } else {
            return report.skip("app", "needs --app-id or --policy")
        }
        for id in expected {
            report.diagnose(IdentityMistake.ofAppID(id.string, actual: knownAppID?.string, hash: hash))
        }
    }

    mutating func checkEnvironment(_ environment: AppEnvironment, of rpIDHash: Digest) {
        let app = policy?.app(withIDHash: rpIDHash)
        if !(app?.environments ?? [.production]).contains(environment) {
            report.diagnose(
                "This is a \(environment.rawValue) build: Xcode runs development builds, and TestFlight and the App Store "
                    + #"production ones. To accept both, give the policy's app "environments": ["production", "development"]."#
            )
        }
        if context.environment ?? environment != environment {
            report.diagnose("The job asks for another environment. Send \"environment\": \"\(environment.rawValue)\".")
        }
        if app?.environments.contains(environment) == false || context.environment ?? environment != environment {
            report.fail("environment", .wrongEnvironment, "The key is from \(environment), which is not allowed here.")
        } else if app == nil, context.environment == nil, environment == .development {
            report.skip("environment", "needs a --policy that has this app")
        } else {
            report.pass("environment", environment.rawValue)
        }
    }
}
