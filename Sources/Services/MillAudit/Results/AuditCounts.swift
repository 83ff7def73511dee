/// The result of auditing one job.
package enum AuditStatus: String, CaseIterable, Sendable { case matched, differing, missing, pending, unverifiable }

package struct AuditCounts: Equatable, Sendable {
    package var matched: Int64 = 0
    package var differing: Int64 = 0
    package var missing: Int64 = 0
    package var extra: Int64 = 0
    package var pending: Int64 = 0
    package var unverifiable: Int64 = 0
    /// Offsets of the jobs topic that retention had deleted.
    package var deleted: Int64 = 0
    /// Verdicts whose jobs are gone.
    package var ignored: Int64 = 0
    /// Findings outside the scope, met while replaying the jobs that it depends on.
    package var findingsOutside: Int64 = 0
    /// Skewed proofs, if the audit was given a bound for them.
    var skewFindings: Int64 = 0

    package init() {}

    package var jobs: Int64 { matched + differing + missing + pending + unverifiable }
    var disagreements: Int64 { differing + missing + extra }
    var findings: Int64 { disagreements + skewFindings }
    var unmatched: Int64 { findings + unverifiable + deleted }

    /// By their names in JSON, with what each means.
    var rows: [(name: String, count: Int64, meaning: String)] {
        [
            ("matched", matched, "the recorded verdict is the one that a replay gives"),
            ("differing", differing, "a recorded verdict is not the one that a replay gives"),
            ("missing", missing, "no verdict was recorded, though later jobs have theirs"),
            ("extra", extra, "a verdict was recorded for a job that does not exist"),
            ("pending", pending, "no worker has reached the job yet"),
            ("unverifiable", unverifiable, "the history that it takes to check the job is not all there"),
        ]
    }

    mutating func count(_ auditStatus: AuditStatus) {
        switch auditStatus {
        case .matched: matched += 1
        case .differing: differing += 1
        case .missing: missing += 1
        case .pending: pending += 1
        case .unverifiable: unverifiable += 1
        }
    }

    mutating func add(_ other: AuditCounts) {
        let counts: [WritableKeyPath<AuditCounts, Int64>] = [
            \.matched, \.differing, \.missing, \.extra, \.pending, \.unverifiable, \.deleted, \.ignored,
            \.findingsOutside, \.skewFindings,
        ]
        for count in counts {
            self[keyPath: count] = Int64(clamping: Int128(self[keyPath: count]) + Int128(other[keyPath: count]))
        }
    }
}
