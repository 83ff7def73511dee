import MillCommand
import MillCrypto
import MillEncoding
import MillMessages
import MillRules
import MillSystem

/// The inputs for checking a proof, from its job or the command line. They are parsed leniently, so that mistakes in
/// them can be diagnosed.
struct ProofContext {
    var challenge: Bytes?
    var clientData: Bytes?
    var clientDataHash: Bytes?
    /// Of any length.
    var keyID: Bytes?
    var appID: ExactString?
    var environment: AppEnvironment?
    var publicKey: P256PublicKey?
    var time: Instant?
    /// The challenge and the client data before they were read as base64, which plain text often passes for.
    var written: [(member: String, text: String)] = []
    /// The job says that the backend has itself seen the challenge in what it hashed.
    var isChallengeChecked = false

    var signed: Job.SignedData? {
        clientData.map { .clientData($0, challenge: challenge) }
            ?? clientDataHash.map { .clientDataHash($0, challenge: challenge) } ?? challenge.map { .challenge($0) }
    }

    func filledIn(from job: ProofContext) -> ProofContext {
        let saysWhatWasHashed = clientData != nil || clientDataHash != nil
        return ProofContext(
            challenge: challenge ?? job.challenge, clientData: saysWhatWasHashed ? clientData : job.clientData,
            clientDataHash: saysWhatWasHashed ? clientDataHash : job.clientDataHash, keyID: keyID ?? job.keyID,
            appID: appID ?? job.appID, environment: environment ?? job.environment,
            publicKey: publicKey ?? job.publicKey, time: time ?? job.time, written: written + job.written,
            isChallengeChecked: job.isChallengeChecked && clientData == nil)
    }

    /// Base64 if it can be, and else the text itself.
    private static func bytes(_ text: String) -> Bytes { Base64.decode(text) ?? Bytes(text.utf8) }

    private static func key(_ text: String) -> P256PublicKey? {
        P256PublicKey(.pem(text)) ?? P256PublicKey(.bytes(bytes(text)))
            ?? Hex.decode(text).flatMap { P256PublicKey(.bytes($0)) }
    }
}

extension ProofContext {
    init(job: JSONValue, time: Instant?) {
        func text(_ name: String) -> String? { job[name]?.string }
        self.init(
            challenge: text("challenge").map(Self.bytes), clientData: text("client_data").map(Self.bytes),
            clientDataHash: text("client_data_hash").map(Self.bytes), keyID: text("key_id").map(Self.bytes),
            appID: text("app_id").map { ExactString($0) },
            environment: text("environment").flatMap(AppEnvironment.init(rawValue:)),
            publicKey: text("public_key").flatMap(Self.key), time: time,
            written: ["challenge", "client_data"].compactMap { member in text(member).map { (member, $0) } },
            isChallengeChecked: job["challenge_checked"]?.bool == true && job["client_data_hash"] != nil)
    }
}

extension ProofContext {
    static let options: [Option] = [.challenge, .clientData, .clientDataHash, .keyID, .appID, .publicKey, .at]

    init(_ arguments: Arguments) throws {
        guard !arguments.has(.clientData) || !arguments.has(.clientDataHash) else {
            throw Failure(.usage, "give --client-data or --client-data-hash, not both")
        }
        self.init(
            challenge: arguments.optionalText(.challenge).map(Self.bytes),
            clientData: try arguments.optionalText(.clientData).map { try readFile($0, limit: Limits.jobBytesMax) },
            clientDataHash: try arguments.optionalValue(.clientDataHash, expected: "base64") { Base64.decode($0) },
            keyID: arguments.optionalText(.keyID).map(Self.bytes),
            appID: arguments.optionalText(.appID).map { ExactString($0) },
            publicKey: try arguments.optionalText(.publicKey).map(Self.key(orFile:)),
            time: try arguments.optionalValue(.at, expected: "a time such as 2026-11-02T09:30:00Z") {
                Instant(rfc3339: $0)
            })
        if let text = arguments.optionalText(.challenge) { written = [("challenge", text)] }
    }

    private static func key(orFile text: String) throws -> P256PublicKey {
        if let key = key(text) { return key }
        if fileExists(text) {
            let content = try readFile(text, limit: Limits.jobBytesMax)
            if let key = P256PublicKey(.bytes(content)) ?? key(String(decoding: content, as: UTF8.self)) { return key }
        }
        // The value is not shown: it could be a private key, given by mistake.
        throw Failure(.usage, "--public-key takes a P-256 public key in base64, hex or PEM, or a file that holds one")
    }
}

extension Option {
    fileprivate static let challenge = value(
        "challenge", valueName: "BASE64", help: "The challenge; other text is taken as it is")
    fileprivate static let clientData = value("client-data", valueName: "FILE", help: "The bytes that the app hashed")
    fileprivate static let clientDataHash = value(
        "client-data-hash", valueName: "BASE64", help: "What the app passed to App Attest")
    fileprivate static let keyID = value("key-id", valueName: "BASE64", help: "The key ID that the app sent")
    fileprivate static let appID = value("app-id", valueName: "ID", help: "The App ID that is expected")
    fileprivate static let publicKey = value(
        "public-key", valueName: "KEY", help: "The stored key, for an assertion or receipt: base64, hex, PEM or a file")
    fileprivate static let at = value(
        "at", valueName: "TIME", help: "When it arrived; by default the job's received_at, or now")
}
