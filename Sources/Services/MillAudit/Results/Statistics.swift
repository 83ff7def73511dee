import MillEncoding
import MillMessages

/// What the report's charts show, of the replayed verdicts. Its size has a bound.
package struct Statistics: Sendable {
    /// Counts by outcome.
    struct Outcomes: Equatable {
        private var counts = SIMD8<Int64>()

        var total: Int64 { counts.wrappedSum() }

        subscript(outcome: Outcome) -> Int64 {
            get { counts[Self.lane(of: outcome)] }
            set { counts[Self.lane(of: outcome)] = newValue }
        }

        static func += (left: inout Outcomes, right: Outcomes) { left.counts &+= right.counts }

        private static func lane(of outcome: Outcome) -> Int {
            switch outcome {
            case .accepted: 0
            case .applied: 1
            case .unverified: 2
            case .rejected: 3
            case .invalid: 4
            }
        }
    }

    /// The proofs and `unsupported` jobs that name one version.
    struct VersionCounts {
        var total: Int64 = 0
        var failed: Int64 = 0
        var unsupported: Int64 = 0

        static func += (left: inout VersionCounts, right: VersionCounts) {
            left.total += right.total
            left.failed += right.failed
            left.unsupported += right.unsupported
        }
    }

    private(set) var series = TimeSeries()
    /// They are not in `series`: a migration's many would flatten everything else.
    private(set) var imports: Int64 = 0
    private(set) var times: ClosedRange<Instant>?
    private(set) var reasons: [Reason: Int64] = [:]
    private(set) var byBundleVersion: [String: VersionCounts] = [:]
    private(set) var byOSVersion: [String: VersionCounts] = [:]

    mutating func add(_ verdict: Verdict, osVersion: String?) {
        var one = Outcomes()
        one[verdict.outcome] = 1
        if verdict.envelope.type == .import { imports += 1 } else { series.add(one, at: verdict.time.milliseconds) }
        include(verdict.time...verdict.time)
        if let reason = verdict.rejection?.reason { reasons[reason, default: 0] += 1 }

        // The producer's mistakes say nothing about a release.
        let type = verdict.envelope.type
        guard verdict.outcome != .invalid, type == .attestation || type == .assertion || type == .unsupported else {
            return
        }
        let share = VersionCounts(
            total: 1, failed: type != .unsupported && verdict.outcome == .rejected ? 1 : 0,
            unsupported: type == .unsupported ? 1 : 0)
        Self.add(share, to: &byBundleVersion, under: verdict.bundleVersion)
        Self.add(share, to: &byOSVersion, under: osVersion)
    }

    mutating func add(_ other: Statistics) {
        series.add(other.series)
        imports += other.imports
        if let times = other.times { include(times) }
        reasons.merge(other.reasons, uniquingKeysWith: +)
        for (label, share) in other.byBundleVersion { Self.add(share, to: &byBundleVersion, under: label) }
        for (label, share) in other.byOSVersion { Self.add(share, to: &byOSVersion, under: label) }
    }

    private mutating func include(_ span: ClosedRange<Instant>) {
        times =
            min(span.lowerBound, times?.lowerBound ?? .latest)...max(span.upperBound, times?.upperBound ?? .earliest)
    }

    private static func add(_ share: VersionCounts, to shares: inout [String: VersionCounts], under label: String?) {
        let label = label.flatMap { $0.isEmpty ? nil : $0 } ?? Labels.unknown
        shares[
            shares.count < Labels.countMax || shares[label] != nil ? label : Labels.others, default: VersionCounts()] +=
            share
    }
}
