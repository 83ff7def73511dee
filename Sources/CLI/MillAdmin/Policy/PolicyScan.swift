import MillCommand
import MillEncoding
import MillEngine
import MillKafka
import MillMessages
import MillNamespace
import MillRules
import MillSystem

/// The policy that would judge a job sent to one partition now. It is found as a worker finds it, from the last
/// checkpoint and the policy jobs after that, so no worker need be running.
struct PolicyScan {
    /// A second or two of reading. That is a whole partition of a namespace with tens of millions of keys.
    static let recordsForAQuickScan = 1_000_000

    private(set) var partitionContext: PartitionContext
    /// The count that keys are routed by, which is known even of a policy that this release cannot read.
    private(set) var partitions: Int32?
    /// The policy job whose rules this release does not know. Workers stop there.
    private(set) var unknownRulesJob: UnknownRules?
    /// False if the records ran past the limit, and so there may be a later policy.
    private(set) var isComplete = true
    /// The job offsets that an operator has skipped, including those before the checkpoint.
    private(set) var gaps: [Range<Int64>] = []
    /// The first job that a worker would decide.
    private(set) var resumeOffset: Int64 = 0
    /// By revision: those of the state topic, and those that came after its checkpoint.
    private(set) var policies: [Int64: Policy] = [:]

    let partition: Int32

    /// Before a policy is written. The topics are checked first, so that a mismatch is named whole.
    init(quickIn cluster: Cluster) throws {
        _ = try cluster.partitionCount()
        try self.init(in: cluster, recordsMax: Self.recordsForAQuickScan)
    }

    /// Of the partition that `Option.policyPartition` names.
    init(chosenBy arguments: Arguments, in cluster: Cluster) throws {
        let count = try cluster.partitionCount(of: [.jobs, .state])
        try self.init(of: arguments.integer(.policyPartition, in: 0...count - 1), in: cluster)
    }

    init(of partition: Int32 = 0, in cluster: Cluster, recordsMax: Int = .max) throws {
        self.partition = partition
        partitionContext = PartitionContext(
            namespace: cluster.namespace, topicPartitions: try cluster.partitionCount(of: [.jobs, .state]))
        let reader = try PartitionReader(cluster.connection)
        try readState(with: reader, in: cluster, recordsMax: recordsMax)
        guard isComplete || partitions == nil else { return }

        let jobs = try cluster.watermarks(of: .jobs)[Int(partition)]
        guard resumeOffset < jobs.upperBound else { return }
        let start: Consumer.Position = resumeOffset > jobs.lowerBound ? .offset(resumeOffset) : .beginning
        try reader.start(.jobs, [.init(partition, from: start, upTo: jobs.upperBound)])
        for _ in 0..<recordsMax {
            guard unknownRulesJob == nil, let record = try reader.next() else { return }
            follow(record)
        }
        isComplete = false
    }

    /// Throws status 78 if there is none, and warns if a later one cannot be read.
    func requireInForce() throws(Failure) -> Policy {
        if let unknownRulesJob {
            Logger.standard.warning(
                "a later policy asks for rules that this release does not know",
                ["partition": partition, "offset": unknownRulesJob.offset, "rules": unknownRulesJob.rules])
        }
        guard let policy = partitionContext.inForce?.policy else {
            throw Failure(.configuration, "partition \(partition) has had no policy yet; run 'attestmill init'")
        }
        return policy
    }

    /// Nil for any other job, and for one that an operator has skipped.
    func policyJob(in record: LogRecord, under rules: Rules) -> PreparedJob? {
        let job = PreparedJob(record, under: rules)
        return job.envelope.type == .policy && !gaps.contains { $0.contains(record.offset) } ? job : nil
    }

    /// Why a policy job would be refused, if it would.
    func rejection(of job: Bytes) -> Rejection? {
        let record = LogRecord(partition: partition, offset: 0, timestamp: .earliest, value: job)
        return try? decide(PreparedJob(record, under: partitionContext.rules), key: nil, in: partitionContext).verdict
            .rejection
    }

    /// Throws status 78 if the topics have been enlarged since the policy in force came.
    func checkPartitionCount() throws(Failure) {
        guard let partitions, partitions != partitionContext.topicPartitions else { return }
        let jobsTopic = partitionContext.namespace.topic(.jobs)
        throw Failure(
            .configuration,
            "\(jobsTopic) has \(counted(partitionContext.topicPartitions, "partition")), but the policy in "
                + "force routes keys over \(partitions), and a key in a second partition would have a second counter. "
                + "Move the keys to a new namespace with 'attestmill keys export'")
    }

    /// Reads as a restore does, but passes over the keys and any record that this release cannot read.
    private mutating func readState(with reader: PartitionReader, in cluster: Cluster, recordsMax: Int) throws {
        guard try cluster.watermarks(of: .state)[Int(partition)].upperBound > 0 else { return }
        var metadata = StoreMetadata()
        var count = 0
        // Read to the current end, not to a fixed offset: compaction may drop a checkpoint once a later one is written.
        try reader.start(.state, [.init(partition)])
        while isComplete, let record = try reader.next() {
            count += 1
            isComplete = count < recordsMax
            guard let key = try? StateKey(record.key), let value = record.value else { continue }
            if case .key = key { continue }
            guard let content = try? StateRecord(key: key, value: value) else { continue }
            metadata.apply(content)
            if case .policy(let policy) = content {
                partitions = policy.partitions
                policies[policy.revision] = try? Policy(parsing: policy.text)
            }
            if case .gap(let gap) = content { gaps.append(gap.offsets) }
        }
        resumeOffset = metadata.resumeOffset
        do {
            partitionContext.inForce = try metadata.policyAtCheckpoint?.inForce()
        } catch {
            throw Failure(.configuration, "\(error)")
        }
    }

    private mutating func follow(_ record: LogRecord) {
        guard let job = policyJob(in: record, under: partitionContext.rules) else { return }
        do {
            guard let inForce = try decide(job, key: nil, in: partitionContext).policy else { return }
            partitionContext.inForce = inForce
            policies[inForce.policy.revision] = inForce.policy
            partitions = partitions ?? inForce.partitions
        } catch {
            unknownRulesJob = error
        }
    }
}
