import MillCrypto
import MillEngine
import MillLMDB
import MillMessages
import MillRules
import MillSystem

/// Decides a history's jobs again, as a worker does, and compares the results with the recorded verdicts.
package struct Audit: Sendable {
    let history: any History
    package var scope = Scope()
    package var start: Snapshot?
    /// A policy to use in place of every recorded one.
    package var whatIf: Policy?
    /// If it is set, each accepted proof whose time is further than this from its record's timestamp is a finding.
    package var skewMax: Duration?
    /// Of the archive that is audited, if it was checked.
    package var signature: ArchiveSignature?
    /// OpenSSL makes an audit a check by a second implementation.
    package var crypto = CryptoChoice.openssl
    package var threads = availableCores
    package var tuning = Tuning()
    package var gathersStatistics = false
    package var showsProgress = false
    package var snapshotWriter: SnapshotWriter?
    /// These two are called from any thread, and in each partition by offset.
    package var onFinding: @Sendable (Finding) throws -> Void = { _ in }
    /// For each job in a scope that chooses keys.
    package var onEvent: @Sendable (KeyEvent) throws -> Void = { _ in }
    /// Gives a timeline without such a scope.
    var followsEveryJob = false

    package init(of history: any History) { self.history = history }

    var comparison: Comparison { whatIf == nil ? .everyMember : .outcomeAndReason }

    var hasTimeline: Bool { followsEveryJob || scope.choosesKeys }

    package func run() throws -> Results {
        precondition(
            snapshotWriter == nil || (whatIf == nil && scope.takesEveryJob && scope.partitions == nil),
            "a snapshot of less than the whole truth")
        if let start {
            try history.requireNamespace(
                start.index.namespace, partitions: Int32(start.index.parts.count), of: start.origin)
        }
        let began = ContinuousClock.now
        var narrowed = self
        narrowed.scope = try narrowedScope()
        return Results(of: narrowed, parts: try narrowed.auditPartitions(), elapsed: .now - began)
    }

    private func auditPartitions() throws -> [Results.Part] {
        let partitions = scope.partitions(among: history.partitions)
        let work = { (partition: Int32) in
            max(0, history.span(of: .jobs, in: partition).upperBound - startPosition(of: partition).nextJob)
        }
        let pool = PartitionPool(
            threads: threads, work: partitions.map(work).reduce(0, &+), unit: showsProgress ? "jobs" : nil)
        do {
            // The longest first, so that the threads end together.
            let parts = try pool.map(partitions.sorted { work($0) > work($1) }) { partition, pool in
                try PartitionAudit(partition, for: self, pool: pool).run()
            }
            return parts.sorted { $0.partition < $1.partition }
        } catch StoreFault.failing(let cause), StoreFault.damaged(let cause) {
            throw Self.failure(ofStore: cause)
        } catch let error as LMDBError {
            throw Self.failure(ofStore: error.description)
        }
    }

    private static func failure(ofStore cause: String) -> Failure {
        Failure(
            .io, cause: "the audit's temporary store has failed: \(cause)", remedy: "Set TMPDIR to a disk with room")
    }

    func startPosition(of partition: Int32) -> AuditPosition { start?.position(of: partition) ?? AuditPosition() }
}
