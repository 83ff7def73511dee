import AppAttest
import MillEncoding
import MillMessages

extension Policy {
    /// What the policy asks of one app's proofs.
    package final class App: Sendable {
        package enum Challenges: String, CaseIterable, Sendable { case optional, required, registered }

        package static let categoryNames: KeyValuePairs<String, UInt32> = [
            "os": 1, "testflight": 2, "development": 3, "app_store": 4, "enterprise": 5, "developer_id": 6,
        ]
        package static let defaultChallengeField = "challenge"
        package static let defaultChallengeBytesMin = 16

        /// The only reasons that `report_only` may let pass. None of them says that a proof is false.
        package static func reportable(under rules: Rules) -> [Reason] {
            [
                .extensionsMissing, .categoryNotAllowed, .bundleVersionNotAllowed, .riskTooHigh, .unsupportedDevice,
                .badReceipt,
            ] + (rules >= .two ? [.rateLimited] : [])
        }

        package static func memberNames(under rules: Rules) -> [String] {
            [
                "app_id", "environments", "challenges", "challenge_field", "min_challenge_bytes", "counter_window",
                "categories", "min_bundle_version", "require_extensions", "max_risk_metric", "report_only",
            ] + (rules >= .two ? ["max_uses_per_hour", "risk_metric_days", "bind_subject"] : [])
        }

        package let id: ExactString
        /// The same as a string, which all of the app's verdicts share.
        package let name: String
        /// What authenticator data calls the rpIdHash.
        package let idHash: Digest
        package let environments: [AppEnvironment]
        package let challenges: Challenges
        package let challengeField: String
        package let challengeBytesMin: Int
        package let counterWindow: UInt32
        package let categories: [UInt32]?
        package let bundleVersionMin: BundleVersion?
        package let requiresExtensions: Bool
        package let riskMetricMax: UInt32?
        package let riskMetricDays: Int64?
        package let usesPerHourMax: Int64?
        package let bindsSubject: Bool
        package let reportOnly: [Reason]

        init(_ app: JSONObjectReader, under rules: Rules) throws(DecodingFailure) {
            try app.allow(only: Self.memberNames(under: rules))
            id = try Self.id(app.required("app_id"))
            name = id.string
            idHash = Digest(appID: name)
            environments = try app["environments"].map(Self.environments) ?? [.production]
            challenges = try app["challenges"]?.choice(among: Challenges.allCases) ?? .required
            challengeField = try app["challenge_field"]?.text() ?? Self.defaultChallengeField
            challengeBytesMin =
                try app["min_challenge_bytes"]?.integer(in: 0...Limits.jobBytesMax) ?? Self.defaultChallengeBytesMin
            counterWindow = try app["counter_window"]?.integer(in: 0...ReplayWindow.remembered) ?? 0
            categories = try app["categories"]?.list(Self.category)
            bundleVersionMin = try app["min_bundle_version"].map(Self.version)
            requiresExtensions = try app["require_extensions"]?.bool() ?? false
            riskMetricMax = try app["max_risk_metric"]?.integer(in: 0...UInt32.max)
            riskMetricDays = try app["risk_metric_days"]?.integer(in: Policy.positive)
            usesPerHourMax = try app["max_uses_per_hour"]?.integer(in: Policy.positive)
            bindsSubject = try app["bind_subject"]?.bool() ?? false
            reportOnly =
                try app["report_only"]?.list { entry throws(DecodingFailure) in
                    try entry.choice(among: Self.reportable(under: rules))
                } ?? [.badReceipt]
        }

        private static func id(_ member: JSONField) throws(DecodingFailure) -> ExactString {
            let id = ExactString(try member.text(bytesMax: Limits.appIDBytesMax))
            let scalars = id.string.unicodeScalars
            guard scalars.contains("."), scalars.first != ".", scalars.last != ".",
                !scalars.contains(where: { $0 == " " || $0 == "*" || $0.isInvisible })
            else {
                throw member.fault(mustBe: "an App ID prefix, a dot and a bundle ID, as in ABCDE12345.com.example.app")
            }
            return id
        }

        private static func environments(_ member: JSONField) throws(DecodingFailure) -> [AppEnvironment] {
            let environments = try member.list { entry throws(DecodingFailure) in try entry.environment() }
            guard !environments.isEmpty else { throw member.fault(mustBe: "one environment or more", but: "is empty") }
            return environments
        }

        private static func category(_ member: JSONField) throws(DecodingFailure) -> UInt32 {
            guard let name = member.value.string else { return try member.integer(in: 0...UInt32.max) }
            guard let number = categoryNames.first(where: { $0.key == name })?.value else {
                throw member.fault(mustBeOneOf: categoryNames.map(\.key))
            }
            return number
        }

        private static func version(_ member: JSONField) throws(DecodingFailure) -> BundleVersion {
            guard let version = BundleVersion(try member.text(bytesMax: Limits.versionBytesMax)) else {
                throw member.fault(mustBe: "numbers joined by dots, as in \"10.2\"")
            }
            return version
        }
    }
}
