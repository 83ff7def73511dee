import AppAttest
import MillEncoding
import MillMessages

/// The policy's limits, which come last and which `report_only` can turn into flags.
extension Decision {
    mutating func enforce(_ rejection: Rejection, orFlag flag: Flag, for app: Policy.App) throws(Rejection) {
        guard app.reportOnly.contains(rejection.reason) else { throw rejection }
        verdict.flags.insert(flag)
    }

    mutating func enforceLimits(on carried: Extensions?, for app: Policy.App) throws(Rejection) {
        // Without the ED flag, a modified app could have appended the map itself.
        if carried?.isTrusted == false { verdict.flags.insert(.untrustedExtensions) }
        let extensions = carried?.isTrusted == true ? carried : nil

        if app.requiresExtensions, extensions?.validationCategory == nil {
            let detail = "The proof has no trusted validation category, which 'require_extensions' asks for."
            try enforce(Rejection(.extensionsMissing, detail), orFlag: .extensionsMissing, for: app)
        }
        if app.requiresExtensions, job.rules >= .two, app.bundleVersionMin != nil, extensions?.bundleVersion == nil {
            let detail =
                "The proof has no trusted bundle version, which 'require_extensions' and 'min_bundle_version' ask for."
            try enforce(Rejection(.extensionsMissing, detail), orFlag: .extensionsMissing, for: app)
        }
        if let allowed = app.categories, let category = extensions?.validationCategory, !allowed.contains(category) {
            let name = Policy.App.categoryNames.first { $0.value == category }.map { " (\($0.key))" } ?? ""
            let detail = "The validation category is \(category)\(name), which is not among the policy's 'categories'."
            try enforce(Rejection(.categoryNotAllowed, detail), orFlag: .categoryNotAllowed, for: app)
        }
        if let least = app.bundleVersionMin, let version = extensions?.bundleVersion,
            BundleVersion(version).map({ $0 < least }) ?? true
        {
            let detail =
                "The bundle version is \(quoted(version)), and the policy asks for dotted numbers from \(least) up."
            try enforce(Rejection(.bundleVersionNotAllowed, detail), orFlag: .bundleVersionNotAllowed, for: app)
        }
    }

    mutating func enforceRiskLimit(on registration: Registration, for app: Policy.App) throws(Rejection) {
        guard let highest = app.riskMetricMax else { return }
        if registration.hasBadReceipt {
            let detail = "The key's receipt was damaged, so its risk metric cannot be held to 'max_risk_metric'."
            try enforce(Rejection(.riskTooHigh, detail), orFlag: .riskTooHigh, for: app)
        } else if let metric = registration.riskMetric, metric > highest,
            !hasLapsed(registration.riskMetricAt, for: app)
        {
            let detail = "The device's risk metric is \(metric), and 'max_risk_metric' is \(highest)."
            try enforce(Rejection(.riskTooHigh, detail), orFlag: .riskTooHigh, for: app)
        }
    }

    /// `uses` includes this assertion.
    mutating func enforceRateLimit(on uses: UInt32, for app: Policy.App) throws(Rejection) {
        guard let most = app.usesPerHourMax, uses > most else { return }
        let detail = "This would be the key's use number \(uses) in this hour, and 'max_uses_per_hour' is \(most)."
        try enforce(Rejection(.rateLimited, detail), orFlag: .rateLimited, for: app)
    }

    private func hasLapsed(_ measuredAt: Instant?, for app: Policy.App) -> Bool {
        guard let days = app.riskMetricDays, let measuredAt else { return false }
        return Int128(job.time.milliseconds - measuredAt.milliseconds) > Int128(days) * 86_400_000
    }
}
