import MillEncoding
import MillEngine
import MillMessages
import MillNamespace
import MillRules
import MillStorage
import MillSystem

extension Replay {
    /// Visits each of a partition's keys as `run` would leave it, and none unless the partition is up to date. Only
    /// the keys that the jobs after the checkpoint name go into a store; the others come straight from the state topic.
    /// `reached` hears how far that has been read, and `visit` also gets the rules in force.
    func scan(_ partition: Int32, reached: (Int64) throws -> Void, visit: (KeyID, KeyState, Rules) throws -> Void)
        throws
    {
        let store = try DiskStore.temporary(under: scratch)
        do {
            var state = StateScan(spillingTo: store, tuning: tuning)
            try reader.read(.state, inBatchesFrom: partition) { records in
                try state.read(records)
                try reached(records[records.count - 1].offset + 1)
            }
            let jobs = try jobsToDecide(in: partition)
            let named = try keysNamed(in: partition, among: jobs?.clamped(to: state.metadata.resumeOffset..<Int64.max))
            let keys = try state.finish()
            let metadata = try keys.restore(into: store, tuning: tuning, only: named.mayContain)
            let rules = try catchUp(partition, over: store, from: metadata, with: jobs).inForce?.policy.rules ?? .one
            try keys.forEachKey(except: named.mayContain) { try visit($0, $1, rules) }
            try store.forEachKey { try visit($0, $1, rules) }
        } catch let stop as StopReason {
            throw BlockedError(partition: partition, stop: stop, isStateComplete: false)
        }
    }

    private func keysNamed(in partition: Int32, among jobs: Range<Int64>?) throws -> KeyIDBitmap {
        var named = KeyIDBitmap()
        guard let jobs else { return named }
        try reader.read(.jobs, [.init(partition, jobs)]) { job in
            if let id = ParsedJob(parsing: job.value).envelope.keyID { named.insert(id) }
        }
        return named
    }
}
