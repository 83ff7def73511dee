import MillCommand
import MillEncoding
import MillEngine
import MillMessages
import MillNamespace
import MillRules
import MillSystem

/// The policies that have been in force in one partition. One that the workers refused is not among them.
///
/// The state topic keeps each policy that a checkpoint has named, for ever. The jobs topic says when each came, and has
/// the ones that were replaced before any checkpoint.
struct PolicyHistory {
    struct Entry {
        let policy: Policy
        /// Its job's. Nil once retention has deleted that.
        var place: (offset: Int64, time: Instant)?
    }

    private let scan: PolicyScan
    private let cluster: Cluster

    /// `scan` must be complete.
    init(after scan: PolicyScan, in cluster: Cluster) {
        self.scan = scan
        self.cluster = cluster
    }

    /// Reads the jobs only for a revision that the scan has not met.
    func policy(revision: Int64) throws -> Policy {
        if let known = scan.policies[revision] { return known }
        let all = try entries().map(\.policy)
        guard let found = all.first(where: { $0.revision == revision }) else {
            let latest = all.last.map { "the latest is \($0.revision), and 'attestmill policy history' lists them all" }
            throw Failure(
                .configuration,
                "partition \(scan.partition) has no revision \(revision); \(latest ?? "it has had no policy yet")")
        }
        return found
    }

    /// Oldest first. It reads every job of the partition.
    func entries() throws -> [Entry] {
        var entries = scan.policies.mapValues { Entry(policy: $0) }
        let jobs = try cluster.watermarks(of: .jobs)[Int(scan.partition)]
        var context = scan.partitionContext
        context.inForce = nil
        let progress = ProgressLine()
        defer { progress.clear() }
        let reader = try PartitionReader(cluster.connection)
        try reader.start(.jobs, [.init(scan.partition, from: .beginning, upTo: jobs.upperBound)])
        while let record = try reader.next(), record.offset < scan.unknownRulesJob?.offset ?? .max {
            progress.update("reading the jobs \(progressBar(record.offset - jobs.lowerBound, of: Int64(jobs.count)))")
            guard let job = scan.policyJob(in: record, under: context.rules),
                let decision = try? decide(job, key: nil, in: context),
                let applied = decision.policy
            else { continue }
            // Without the jobs before it, nothing shows that this one was not stale or lacking its signature.
            let revision = applied.policy.revision
            let isCertain = jobs.lowerBound == 0 || entries[revision]?.policy.text == applied.policy.text
            // One that follows a listed policy still counts for the next, which its admin keys may have signed.
            if isCertain || context.inForce != nil { context.inForce = applied }
            guard isCertain else { continue }
            entries[revision] = Entry(policy: applied.policy, place: (record.offset, decision.verdict.time))
        }
        return entries.values.sorted { $0.policy.revision < $1.policy.revision }
    }
}
