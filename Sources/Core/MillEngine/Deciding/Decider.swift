import MillCrypto
import MillEncoding
import MillMessages
import MillRules

/// Decides batches of jobs from any partitions: first the work that is independent of order, which fills the curve
/// kernel's SIMD lanes, then each job in order. The size of a batch changes no verdict. Use one for each thread.
package final class Decider {
    /// Large enough to amortize a batch's inversions, and small enough to stay in cache and answer in milliseconds.
    package static let batchJobsMax = 512
    /// A batch also ends once it has this many bytes, as about 128 attestations do.
    package static let batchBytesMax = 1 << 20

    /// A larger buffer is freed after its batch, so that a few large jobs do not leave memory in use for good.
    private static let keptBufferBytesMax = 16 << 10

    private let verifier: SignatureVerifier
    /// Empty between batches, and kept for its memory.
    private var spareBatch: [PendingJob] = []
    /// The decoded bytes of a batch's jobs. Each has a buffer, since one cannot grow once a job holds a slice of it.
    private var spareBuffers: [Bytes] = []

    package init(_ crypto: CryptoChoice) { verifier = SignatureVerifier(crypto) }

    package var pathName: String { verifier.pathName }

    /// How many signatures so far did not need OpenSSL.
    package var acceptedByKernel: Int { verifier.acceptedByKernel }

    /// Calls `decided` with each job's index in order, just after its partition state has changed. It is not called
    /// for a job whose partition has no state or has an error, that has been decided before, that lies in a gap, or
    /// that its key's state already covers. A decision has slices of its record, so it keeps that record's batch alive.
    package func decide(
        _ records: RecordBatch, in partitionStateOf: (_ partition: Int32) -> PartitionState?,
        decided: (_ index: Int, Decision) -> Void
    ) {
        decide(records.count, record: { records[$0] }, in: partitionStateOf, decided: decided)
    }

    /// The same for the jobs of one partition. Each has a batch of its own, so a decision that is kept keeps no other.
    package func decide(
        _ records: [LogRecord], in partitionState: PartitionState, decided: (LogRecord, Decision) -> Void
    ) {
        decide(
            records.count, record: { records[$0].packed }, in: { _ in partitionState },
            decided: { decided(records[$0], $1) })
    }

    private func decide(
        _ count: Int, record: (Int) -> RecordBatch.Record, in partitionStateOf: (Int32) -> PartitionState?,
        decided: (Int, Decision) -> Void
    ) {
        var batch = exchange(&spareBatch, with: [])
        var buffers = exchange(&spareBuffers, with: [])

        // Each stage is a loop of its own, so that its code and tables stay in cache.
        for index in 0..<count {
            let record = record(index)
            guard let partitionState = partitionStateOf(record.partition), partitionState.shouldDecide(record) else {
                continue
            }
            if buffers.count == batch.count { buffers.append([]) }
            batch.append(PendingJob(record, at: index, decodingInto: &buffers[batch.count], in: partitionState))
        }
        expectSignatures(of: &batch)
        let checked = verifier.run()
        for index in batch.indices {
            batch[index].catchUpWithRules(record)
            batch[index].decide(checked: checked, decided: decided)
        }

        for index in batch.indices where buffers[index].capacity > Self.keptBufferBytesMax { buffers[index] = [] }
        batch.removeAll(keepingCapacity: true)
        spareBatch = batch
        spareBuffers = buffers
    }

    /// Loads the jobs' keys, and gives the verifier their signatures. It takes each run of one partition's jobs
    /// together, since each access to a class's variable is checked at run time.
    private func expectSignatures(of batch: inout [PendingJob]) {
        var unverifiedKeys: [KeyID: P256PublicKey] = [:]
        var start = 0
        while start < batch.count {
            let partitionState = batch[start].partitionState
            var end = start + 1
            while end < batch.count, batch[end].partitionState === partitionState { end += 1 }
            let run = start..<end
            start = end

            partitionState.withKeys { keys in
                for index in run { batch[index].findKey(in: keys) }
                for index in run { if let key = batch[index].key { keys.warm(at: key) } }
            }
            for index in run { batch[index].loadKey() }
            guard let policy = partitionState.partitionContext.inForce?.policy else { continue }
            partitionState.withKeys { keys in
                for index in run {
                    batch[index].addExpectedSignatures(
                        under: policy, keys: keys, to: verifier, unverifiedKeys: &unverifiedKeys)
                }
            }
        }
    }
}
