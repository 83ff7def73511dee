import MillEncoding
import MillEngine
import MillFixtures
import MillMessages
import MillRules

/// One partition's jobs, and what one uninterrupted run makes of them. That run is a loop over the deciding function
/// and a dictionary, so it shares no mistake with the engine.
struct History {
    struct Entry {
        let job: LogRecord
        let keyID: KeyID?
        /// Nil for a policy with unknown rules, which an operator has to skip.
        let decision: Decision?
        let verdict: Bytes?
    }

    let partition: Int32
    private(set) var entries: [Entry] = []
    /// In the order of their first change.
    private(set) var keyIDs: [KeyID] = []
    private(set) var end: Int64 = 0
    private var versions: [KeyID: [KeyState]] = [:]
    private var partitionContext: PartitionContext

    init(partition: Int32 = 0, of partitions: Int32 = 1, _ jobs: [FakeJob] = []) {
        self.partition = partition
        partitionContext = PartitionContext(namespace: .standard, topicPartitions: partitions)
        for job in jobs { append(job.json) }
    }

    /// `gap` offsets are left out before it, as transaction markers leave them.
    mutating func append(_ value: Bytes?, after gap: Int64 = 0) {
        let record = LogRecord(partition: partition, offset: end + gap, timestamp: FakePhone.defaultTime, value: value)
        let job = PreparedJob(record, under: partitionContext.rules)
        let decision = try? decide(job, key: job.identity.keyID.flatMap { versions[$0]?.last }, in: partitionContext)
        if let policy = decision?.policy { partitionContext.inForce = policy }
        if let id = job.identity.keyID, let state = decision?.key {
            if versions[id] == nil { keyIDs.append(id) }
            versions[id, default: []].append(state)
        }
        entries.append(
            Entry(job: record, keyID: job.identity.keyID, decision: decision, verdict: decision?.verdict.json))
        end = record.offset + 1
    }

    func entry(at offset: Int64) -> Entry? { entries.first { $0.job.offset == offset } }

    func state(of id: KeyID, below offset: Int64 = .max) -> KeyState? { versions[id]?.last { $0.lastOffset < offset } }

    func keyCount(below offset: Int64) -> Int64 {
        Int64(keyIDs.count { state(of: $0, below: offset)?.firstCountedOffset != nil })
    }

    func policyRevision(below offset: Int64) -> Int64? {
        entries.last { $0.job.offset < offset && $0.decision?.policy != nil }?.decision?.policy?.policy.revision
    }
}
