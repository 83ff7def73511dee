import AppAttest
import MillCommand
import MillEncoding
import MillFixtures
import MillMessages
import MillSystem

/// The options of the `fake` commands.
enum FakeOption {
    static let authority = Option.value("ca", valueName: "DIR", help: "Where the test CA is kept", isRequired: true)
    static let appID = Option.value("app-id", valueName: "ID", help: "The App ID", default: FakePhone.defaultAppID)
    static let environment = Option.value(
        "environment", valueName: "production|development", help: "The app's environment", default: "production")
    static let phone = Option.value(
        "phone", valueName: "NAME", help: "Which phone; each name has a key and a counter", default: "default")
    static let subject = Option.value("subject", valueName: "NAME", help: "The job's account name")
    static let challenge = Option.value(
        "challenge", valueName: "BASE64", help: "The backend's challenge; random if there is no client data")
    static let clientData = Option.value(
        "client-data", valueName: "TEXT", help: "Sign this in place of the challenge, which it should carry")
    static let clientDataFile = Option.value(
        "client-data-file", valueName: "FILE", help: "As --client-data, with every byte of this file")
    static let clientDataHash = Option.value(
        "client-data-hash", valueName: "BASE64", help: "Pass these bytes to App Attest as they are, with no hashing")
    static let challengeChecked = Option.flag(
        "challenge-checked", help: "Vouch that the challenge is in what --client-data-hash was made from")
    static let rules = Option.value(
        "rules", valueName: "N", help: "The version of the rules", default: String(Rules.latest.rawValue))
    static let counter = Option.value("counter", valueName: "N", help: "The counter; by default the phone's next")
    static let riskMetric = Option.value("risk-metric", valueName: "N", help: "The risk metric", default: "1")
    static let phones = Option.value("phones", valueName: "N", help: "How many new phones", default: "10")
    static let assertions = Option.value("assertions", valueName: "N", help: "How many from each", default: "10")
    static let spoil = Option.value("spoil", valueName: "NAME", help: "Spoil the job in one of the ways above")

    static let ofPhone = [authority, phone, appID]
    static let ofProof =
        ofPhone + [challenge, clientData, clientDataFile, clientDataHash, challengeChecked, subject, spoil]
}

extension Arguments {
    var authorityDirectory: AuthorityDirectory {
        get throws { try AuthorityDirectory(opening: text(FakeOption.authority)) }
    }

    var environment: Environment {
        get throws { try value(FakeOption.environment, expected: "production or development", Environment.init) }
    }

    var rules: Rules {
        get throws {
            try value(FakeOption.rules, expected: "a number from 1 to \(Rules.latest.rawValue)") {
                Int64($0).flatMap(Rules.init)
            }
        }
    }

    func phone(in directory: AuthorityDirectory) throws -> FakePhone {
        var phone = try directory.phone(named: text(FakeOption.phone))
        phone.appID = try text(FakeOption.appID)
        return phone
    }

    var signedData: Job.SignedData {
        get throws {
            let challenge = try optionalValue(FakeOption.challenge, expected: "base64") { Base64.decode($0) }
            let given = [FakeOption.clientData, FakeOption.clientDataFile, FakeOption.clientDataHash].filter(has)
            guard given.count <= 1 else {
                throw Failure(.usage, "give \(given[0].spelling) or \(given[1].spelling), and not both")
            }
            guard !has(FakeOption.challengeChecked) || challenge != nil && has(FakeOption.clientDataHash) else {
                throw Failure(.usage, "--challenge-checked needs --challenge and --client-data-hash")
            }
            if let text = optionalText(FakeOption.clientData) {
                return .clientData(Bytes(text.utf8), challenge: challenge)
            }
            if let path = optionalText(FakeOption.clientDataFile) {
                return .clientData(try readFile(path, limit: Limits.jobBytesMax), challenge: challenge)
            }
            if let hash = try clientDataHash { return .clientDataHash(hash, challenge: challenge) }
            return .challenge(challenge ?? randomBytes(32))
        }
    }

    private var clientDataHash: Bytes? {
        get throws {
            let lengths = 1...Limits.clientDataHashBytesMax
            return try optionalValue(FakeOption.clientDataHash, expected: "base64 of 1 to \(lengths.upperBound) bytes")
            {
                Base64.decode($0).flatMap { lengths.contains($0.count) ? $0 : nil }
            }
        }
    }
}
