import MillEncoding
import MillMessages
import MillRules
import MillSystem

/// Says how a job, and if need be the policy, must change for a worker to accept what the app really signed.
///
/// The challenge rules apply to the changed job too, so naming the right bytes is not enough.
struct ClientDataAdvice {
    /// The longest value to print. A longer one would swamp the report, and is described instead.
    private static let shownBytesMax = 4096
    /// Each try parses the client data again.
    private static let membersTriedMax = 64

    private let context: ProofContext
    private let app: Policy.App?
    private let rules: Rules

    /// With no `app`, it goes by a policy's defaults.
    init(for context: ProofContext, of app: Policy.App?, under rules: Rules) {
        self.context = context
        self.app = app
        self.rules = rules
    }

    var challengeField: String { app?.challengeField ?? Policy.App.defaultChallengeField }

    func isChallengeCarried(by signed: Job.SignedData) -> Bool {
        signed.carriesChallenge(inField: challengeField, under: rules)
    }

    /// The advice for a proof that verifies with the guessed client data.
    func remedy(for guess: ClientDataGuess) -> String {
        if let hashed = guess.hashed, !hashed.isEmpty {
            return "Send the very bytes that it hashed: " + change(to: job(hashing: hashed))
        }
        guard (1...Limits.clientDataHashBytesMax).contains(guess.clientDataHash.count) else {
            return "No job can carry \(guess.clientDataHash.count) bytes as a hash. Have the app pass the SHA-256 of "
                + "the job's bytes, and make a new proof."
        }
        return "Send what the app passed: " + change(to: job(passing: guess.clientDataHash))
    }

    /// The advice for a proof that verifies but lacks the job's challenge. Nil if no change would find it.
    func diagnoseChallenge(in signed: Job.SignedData) -> String? {
        guard let challenge = signed.challenge else { return nil }
        let written = context.written.first { $0.member == "challenge" }?.text
        for variant in EncodingVariant.others(of: challenge, named: "challenge", written: written)
        where !variant.bytes.isEmpty {
            let changed = signed.replacingChallenge(with: variant.bytes)
            guard isChallengeCarried(by: changed) else { continue }
            return "What was signed has \(variant.description). Send it so: " + change(to: changed)
        }
        if let field = otherField(withChallengeOf: signed) {
            return "The challenge is in another member of the JSON. "
                + policyChange("challenge_field", json: stringLiteral(field))
        }
        if signed.carriesChallenge(inField: challengeField, under: .two) {
            return #"The challenge is in the middle of what was signed. Give the policy "rules": 2, which look there."#
        }
        guard case .clientDataHash = signed else { return nil }
        return
            "A hash does not show what was hashed. Send that as 'client_data' or, if the backend has itself seen the "
            + #"challenge in it, add "challenge_checked": true"# + (rules >= .two ? "." : #", which needs "rules": 2."#)
    }

    private func otherField(withChallengeOf signed: Job.SignedData) -> String? {
        guard case .clientData(let data, _) = signed, let json = try? JSONValue(parsing: data) else { return nil }
        return json.members.prefix(Self.membersTriedMax).compactMap(\.name.string).first {
            signed.carriesChallenge(inField: $0, under: rules)
        }
    }

    /// Keeps the job's challenge if the bytes contain it. Otherwise the bytes themselves become the challenge.
    private func job(hashing hashed: Bytes) -> Job.SignedData {
        let kept = Job.SignedData.clientData(hashed, challenge: context.challenge)
        return context.challenge == nil || isChallengeCarried(by: kept) ? kept : .challenge(hashed)
    }

    private func job(passing hash: Bytes) -> Job.SignedData {
        let kept = Job.SignedData.clientDataHash(hash, challenge: context.challenge)
        return context.challenge == nil || context.isChallengeChecked || isChallengeCarried(by: kept)
            ? kept : kept.replacingChallenge(with: hash)
    }

    /// The members to set, as JSON, and then whatever follows from them.
    private func change(to signed: Job.SignedData) -> String {
        var members: [(name: String, value: Bytes?)] = []
        if case .clientData(let data, _) = signed { members.append(("client_data", data)) }
        if case .clientDataHash(let hash, _) = signed { members.append(("client_data_hash", hash)) }
        if let challenge = signed.challenge { members.append(("challenge", challenge)) }
        for (name, value) in [("client_data", context.clientData), ("client_data_hash", context.clientDataHash)] {
            if value != nil, !members.contains(where: { $0.name == name }) { members.append((name, nil)) }
        }
        if context.isChallengeChecked, !members.contains(where: { $0.name == "client_data_hash" && $0.value != nil }) {
            members.append(("challenge_checked", nil))
        }
        let shown = members.map { name, value in
            guard let value else { return "\"\(name)\": null" }
            return value.count > Self.shownBytesMax
                ? "those bytes as '\(name)'" : "\"\(name)\": \"\(Base64.encode(value))\""
        }
        return ([shown.joined(separator: ", ") + "."] + consequences(of: signed)).joined(separator: " ")
    }

    private func consequences(of signed: Job.SignedData) -> [String] {
        guard let challenge = signed.challenge else {
            let isRequired = app.map { $0.challenges != .optional } ?? false
            return isRequired ? ["The job has no challenge. " + policyChange("challenges", json: "\"optional\"")] : []
        }
        var sentences: [String] = []
        if challenge != context.challenge {
            sentences.append("The backend must work that challenge out itself, and never take it from the app.")
            if app?.challenges == .registered { sentences.append("Its 'challenge' job must register the same bytes.") }
        }
        if challenge.count < app?.challengeBytesMin ?? Policy.App.defaultChallengeBytesMin {
            sentences.append(
                "That challenge is short. " + policyChange("min_challenge_bytes", json: "\(challenge.count)"))
        }
        return sentences
    }

    private func policyChange(_ name: String, json: String) -> String { "Give the policy's app \"\(name)\": \(json)." }
}

extension Job.SignedData {
    fileprivate func replacingChallenge(with challenge: Bytes) -> Job.SignedData {
        switch self {
        case .challenge: .challenge(challenge)
        case .clientData(let data, _): .clientData(data, challenge: challenge)
        case .clientDataHash(let hash, _): .clientDataHash(hash, challenge: challenge)
        }
    }
}
