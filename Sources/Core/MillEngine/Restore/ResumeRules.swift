import MillEncoding
import MillMessages
import MillRules

// The rules for resuming from a checkpoint. Workers and the commands that replay or repair a partition share them, so
// that they start at the same job and stop for the same reasons.

extension StoreMetadata {
    /// The first job to decide: the checkpoint's offset, or the end of the gaps that follow it.
    package var resumeOffset: Int64 {
        var offset = checkpoint?.offset ?? 0
        while let gap = gaps.gap(at: offset) { offset = gap.offsets.upperBound }
        return offset
    }

    /// Whether the checkpoint is another cluster's. Throws unless that is trusted, since most mirrors change offsets.
    package func isMirrored(to clusterID: String, trustsOtherClusters: Bool) throws(StopReason) -> Bool {
        guard let origin = checkpoint?.clusterID, origin != clusterID else { return false }
        guard trustsOtherClusters else { throw .otherCluster(origin) }
        return true
    }

    /// The partition's state at its checkpoint. Throws if keys or the policy are missing.
    func partitionState(over store: any Store, in namespace: Namespace, topicPartitions: Int32) throws(StopReason)
        -> PartitionState
    {
        var partitionContext = PartitionContext(namespace: namespace, topicPartitions: topicPartitions)
        if let counted = checkpoint?.keyCount, missingKeyCount > 0 {
            throw .keysMissing(found: counted - missingKeyCount, counted: counted)
        }
        if let revision = missingPolicyRevision { throw .policyMissing(revision: revision) }
        partitionContext.inForce = try policyAtCheckpoint?.inForce()
        return PartitionState(partitionContext, store: store, from: self)
    }
}

extension PartitionState {
    /// Whether the job is still to be decided. Sets `error` if another job has taken the place of the checkpoint's last one.
    func shouldDecide(_ record: RecordBatch.Record) -> Bool {
        guard record.offset < nextOffset else { return error == nil }
        guard let expected = resumedAfter, expected.offset == record.offset else { return false }
        let job = LogRecord(record)
        guard expected != JobFingerprint(job) else { return false }
        if isOnMirror, ParsedJob(parsing: job.value).envelope.type == nil {
            // A copy can keep its offsets only by padding where it leaves jobs out. The job is then absent, as after
            // retention, and no later checkpoint may ask for it.
            resumedAfter = nil
        } else {
            error = .stop(.jobsTopicReplaced(at: job.offset))
        }
        return false
    }
}

extension StopReason {
    /// Why a jobs topic that holds the `available` offsets cannot be read on from `next`. Nil if it can.
    package static func outOfRange(_ next: Int64, available: Range<Int64>) -> StopReason? {
        if next < available.lowerBound { return .jobsDeleted(next..<available.lowerBound) }
        if next > available.upperBound { return .jobsTopicShorter(end: available.upperBound, checkpoint: next) }
        return nil
    }
}
