import MillCrypto
import MillEncoding

/// How far one partition has been audited.
package struct AuditPosition: Equatable, Sendable {
    /// Every job below it has been replayed. Pending jobs are left to the next audit.
    var nextJob: Int64 = 0
    /// Every record of the verdicts topic below it has been compared.
    var nextVerdict: Int64 = 0
    /// How many of those jobs were due a verdict.
    var jobs: Int64 = 0
    /// A hash chain over those jobs, so it is the same however many audits it took to get here.
    var jobsDigest = Digest.zero
    /// What those audits could not match: findings, and jobs that were unverifiable or deleted.
    var unmatched: Int64 = 0
    /// The offset of a deleted job that no gap explains. No later state is known.
    var lostAt: Int64?
    var lastJob: RecordFingerprint?

    /// Adds the entry to `jobsDigest` and moves `nextJob` past it. `scratch` saves an allocation for each job.
    mutating func advance(past entry: Entry, scratch: inout Bytes) {
        scratch.removeAll(keepingCapacity: true)
        scratch.append(digest: jobsDigest)
        entry.encode(onto: &scratch)
        jobsDigest = SHA256.hash(scratch[...])
        nextJob = entry.offsets.upperBound
    }
}
