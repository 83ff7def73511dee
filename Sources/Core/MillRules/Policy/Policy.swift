import AppAttest
import MillCrypto
import MillEncoding
import MillMessages

/// A validated policy. It is sent through the jobs topic, so a replay applies each one at its original offset.
package final class Policy: Sendable {
    /// The highest `rules` number that this release can decide by.
    package static let rulesKnown = Rules.latest.rawValue
    /// Every JSON reader holds whole numbers exactly up to here.
    static let positive: ClosedRange<Int64> = 1...(1 << 53 - 1)
    fileprivate static let memberNames = ["revision", "rules", "allow_import", "test_roots", "admin_keys", "apps"]

    package let text: Bytes
    package let revision: Int64
    package let rules: Rules
    package let allowsImport: Bool
    package let apps: [App]
    package let adminKeys: [P256PublicKey]
    package let trust: TrustStore
    /// The fingerprints of the test roots for attestations.
    package let testRoots: [Digest]
    /// Sorted by hash. A search takes less time than a dictionary needs to hash its key.
    private let appsByHash: [(hash: Digest, app: App)]

    package init(parsing text: Bytes) throws(DecodingFailure) {
        let header = try PolicyHeader(parsing: text)
        let policy = header.members
        guard let rules = Rules(rawValue: header.rules) else {
            throw try policy.required("rules").fault(mustBe: "at most \(Self.rulesKnown) in this release")
        }
        try policy.allow(only: Self.memberNames)
        self.text = text
        revision = header.revision
        self.rules = rules
        allowsImport = try policy["allow_import"]?.bool() ?? false
        adminKeys = try policy["admin_keys"]?.list(Self.adminKey) ?? []

        let roots = try policy["test_roots"]?.object()
        try roots?.allow(only: ["attestation", "receipt"])
        let attestationRoots = try roots?["attestation"]?.list(Self.root) ?? []
        trust = TrustStore(
            attestationRoots: attestationRoots, receiptRoots: try roots?["receipt"]?.list(Self.root) ?? [])
        testRoots = attestationRoots.map(\.fingerprint)

        var appsByHash: [Digest: App] = [:]
        apps = try policy.required("apps").list { entry throws(DecodingFailure) in
            let app = try App(entry.object(), under: rules)
            guard appsByHash.updateValue(app, forKey: app.idHash) == nil else {
                throw entry.fault(mustBe: "an app of its own", but: "repeats \(quoted(app.name))")
            }
            return app
        }
        self.appsByHash = appsByHash.map { ($0, $1) }.sorted { $0.0 < $1.0 }
    }

    /// Whether a policy's apps are invalid only because its `rules` are too early for what they use.
    package static func needsLaterRules(_ text: Bytes) -> Bool {
        guard let header = try? PolicyHeader(parsing: text), let rules = Rules(rawValue: header.rules) else {
            return false
        }
        func hasValidApps(under rules: Rules) -> Bool {
            let apps = try? header.members["apps"]?.list { entry throws(DecodingFailure) in
                try App(entry.object(), under: rules)
            }
            return apps != nil
        }
        return !hasValidApps(under: rules) && hasValidApps(under: .latest)
    }

    package func app(withIDHash hash: Digest) -> App? {
        var (low, high) = (0, appsByHash.count)
        while low < high {
            let middle = (low + high) / 2
            if appsByHash[middle].hash == hash { return appsByHash[middle].app }
            if appsByHash[middle].hash < hash { low = middle + 1 } else { high = middle }
        }
        return nil
    }

    package func app(withID id: ExactString) -> App? { app(withIDHash: Digest(appID: id.string)) }

    private static func root(_ member: JSONField) throws(DecodingFailure) -> RootCertificate {
        guard let root = RootCertificate(pem: try member.text()) else {
            throw member.fault(mustBe: "a certificate in PEM")
        }
        return root
    }

    private static func adminKey(_ member: JSONField) throws(DecodingFailure) -> P256PublicKey {
        guard let key = P256PublicKey(.pem(try member.text())) else {
            // Not shown: it could be the private key, given by mistake.
            throw member.fault(mustBe: "a P-256 public key in PEM", but: "is something else")
        }
        return key
    }
}

/// The two members that every release can read of every policy, also of one whose other members it does not know.
package struct PolicyHeader {
    package let revision: Int64
    package let rules: Int64
    let members: JSONObjectReader

    package init(parsing text: Bytes) throws(DecodingFailure) {
        (members, revision) = try Self.parseRevision(text)
        rules = try members["rules"]?.integer(in: Policy.positive) ?? 1
    }

    /// Parses only as far as `revision`, so that a stale policy is reported as stale whatever else is wrong with it.
    static func parseRevision(_ text: Bytes) throws(DecodingFailure) -> (members: JSONObjectReader, revision: Int64) {
        let document: JSONValue
        do {
            // Later rules may nest deeper than these do, and must stop the partition, not be refused.
            document = try JSONValue(parsing: text.withoutByteOrderMark, depthMax: .max)
        } catch {
            throw DecodingFailure("The policy is not valid JSON: \(error.problem).", at: error.offset)
        }
        guard let members = JSONObjectReader(document) else {
            throw DecodingFailure("The policy must be a JSON object.", at: 0)
        }
        // Report a misspelt or repeated `revision` as such, and not as missing.
        if members["revision"] == nil { try members.allow(only: Policy.memberNames) }
        return (members, try members.required("revision").integer(in: Policy.positive))
    }
}

/// A policy together with the partition count that its job gave, by which keys are routed from then on.
package struct PolicyInForce: Sendable {
    package let policy: Policy
    package let partitions: Int32

    package init(_ policy: Policy, partitions: Int32) {
        self.policy = policy
        self.partitions = partitions
    }
}

extension P256PublicKey {
    /// Nil unless it is a point on the curve, bare or in SPKI.
    package init?(_ written: Job.Import.PublicKey) {
        let key: P256PublicKey? =
            switch written {
            case .bytes(let bytes): P256PublicKey(point: bytes[...]) ?? P256PublicKey(spki: bytes[...])
            case .pem(let text): PEM.decode(text, label: "PUBLIC KEY").flatMap { P256PublicKey(spki: $0[...]) }
            }
        guard let key else { return nil }
        self = key
    }
}
