/// What a column of a key table can hold.
package enum Field: String, CaseIterable, Sendable {
    case publicKey = "public_key"
    case keyID = "key_id"
    case counter
    case appID = "app_id"
    case teamID = "team_id"
    case bundleID = "bundle_id"
    case environment, subject, receipt, revoked, active, status
    case registeredAt = "registered_at"
    case lastUsedAt = "last_used_at"

    /// A time decides no verdict, so a row is good without it.
    var isTime: Bool { self == .registeredAt || self == .lastUsedAt }

    /// Any number of columns can say that a key is revoked. Any other field has one.
    var canRevoke: Bool { [.revoked, .active, .status].contains(self) }

    /// In lower case, without separators. Those of a time are in the order of preference.
    private var spellings: [String] {
        switch self {
        case .publicKey: ["publickey", "pubkey", "credentialpublickey"]
        case .keyID: ["keyid", "keyidentifier", "credentialid", "kid"]
        case .counter:
            [
                "counter", "signcount", "signcounter", "signaturecount", "signaturecounter", "assertioncount",
                "assertioncounter", "lastcounter",
            ]
        case .appID: ["appid", "applicationid", "appidentifier"]
        case .teamID: ["teamid", "teamidentifier", "appidprefix"]
        case .bundleID: ["bundleid", "bundleidentifier"]
        case .environment: ["environment", "env"]
        case .subject: ["subject", "userid", "accountid", "user", "account"]
        case .receipt: ["receipt"]
        case .revoked:
            ["revoked", "deleted", "disabled", "blocked"].flatMap { [$0, "is\($0)", "\($0)at", "\($0)on"] }
        case .active: ["active", "isactive", "enabled", "isenabled", "valid", "isvalid"]
        case .status: ["status", "keystatus"]
        case .registeredAt:
            Self.timeSpellings(of: ["registered", "registration", "attested", "created", "creation", "inserted"]) + [
                "created"
            ]
        case .lastUsedAt:
            ["lastused", "lastuse", "lastassertion", "lastasserted", "lastseen", "lastactive"].flatMap {
                Self.timeSpellings(of: [$0]) + [$0]
            }
        }
    }

    private static func timeSpellings(of events: [String]) -> [String] {
        events.flatMap { event in ["at", "on", "time", "date"].map { event + $0 } }
    }

    /// Lower for a heading that is more likely to be this field.
    func rank(of heading: String) -> Int { spellings.firstIndex(of: Self.bareName(of: heading)) ?? 0 }

    private static let bySpelling = Dictionary(
        uniqueKeysWithValues: allCases.flatMap { field in field.spellings.map { ($0, field) } })

    /// The field that a heading such as `Public Key (PEM)`, `signCount` or `keys.app_attest_key_id` stands for.
    init?(heading: String) {
        guard let field = Self.bySpelling[Self.bareName(of: heading)] else { return nil }
        self = field
    }

    /// Whether it is named for a form of key. Such a column is read where none is named as the public key.
    static func namesKeyForm(_ heading: String) -> Bool {
        let forms = ["jwk", "publicjwk", "publickeyjwk", "cosekey", "cosepublickey", "publickeycose"]
        return (forms + ["certificate", "cert", "credcert", "leafcertificate", "leafcert"]).contains(
            bareName(of: heading))
    }

    private static func bareName(of heading: String) -> String {
        var name = letters(of: heading.split(separator: ".").last ?? "")[...]
        for prefix in ["appattest", "attestation", "attest", "device"] where !name.hasPrefix("attested") {
            name = name.trimmingPrefix(prefix)
        }
        for suffix in ["base64", "b64", "hex", "pem", "der"] where name.hasSuffix(suffix) {
            name = name.dropLast(suffix.count)
        }
        return String(name)
    }

    static func letters(of heading: some StringProtocol) -> String {
        heading.lowercased().filter { $0.isLetter || $0.isNumber }
    }
}
