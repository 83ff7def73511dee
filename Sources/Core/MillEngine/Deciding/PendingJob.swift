import MillCrypto
import MillEncoding
import MillMessages
import MillRules

/// One job on its way through a `Decider`'s stages. Each stage is a mutating method, which works on the batch's own
/// element where any other would copy it.
struct PendingJob {
    private var job: PreparedJob
    /// Its index among the batch's records.
    private let record: Int
    let partitionState: PartitionState
    /// Its key's number in the partition's table. Nil while the key is unknown.
    private(set) var key: Int?
    /// Why its key could not be read. It stops the partition only after the jobs before it have been decided.
    private var fault: StoreFault?
    /// Its part of the verifier's batch.
    private var signatureChecks = 0..<0

    init(
        _ record: RecordBatch.Record, at index: Int, decodingInto decoded: inout Bytes,
        in partitionState: PartitionState
    ) {
        job = PreparedJob(record, under: partitionState.partitionContext.rules, decodingInto: &decoded)
        self.record = index
        self.partitionState = partitionState
    }

    /// Reads the job again if a policy earlier in the batch has changed the rules.
    mutating func catchUpWithRules(_ recordAt: (Int) -> RecordBatch.Record) {
        guard job.identity.rules != partitionState.partitionContext.rules else { return }
        var decoded = Bytes()
        job = PreparedJob(recordAt(record), under: partitionState.partitionContext.rules, decodingInto: &decoded)
        (key, fault) = (nil, nil)
        loadKey()
    }

    mutating func findKey(in keys: KeyTable) {
        if key == nil, let id = job.identity.keyID { key = keys.number(of: id) }
    }

    /// Brings a key that `findKey` has not found into the table.
    mutating func loadKey() {
        guard key == nil, let id = job.identity.keyID else { return }
        do { key = try partitionState.load(id) } catch { fault = error }
    }

    /// `unverifiedKeys` are those that earlier jobs of the batch may register.
    mutating func addExpectedSignatures(
        under policy: Policy, keys: KeyTable, to verifier: SignatureVerifier,
        unverifiedKeys: inout [KeyID: P256PublicKey]
    ) {
        guard let id = job.identity.keyID else { return }
        var publicKey = key.flatMap { keys.entries[$0].publicKey }
        if publicKey == nil {
            if let unverified = job.unverifiedPublicKey { unverifiedKeys[id] = unverified }
            publicKey = unverifiedKeys[id]
        }
        let first = verifier.count
        job.expectedSignatures(under: policy, key: publicKey) { [key] check in
            if let key { keys.add(check, ofKeyAt: key, to: verifier) } else { verifier.add(check) }
        }
        signatureChecks = first..<verifier.count
    }

    mutating func decide(checked: SignatureResults, decided: (_ record: Int, Decision) -> Void) {
        guard partitionState.error == nil else { return }
        let offset = job.identity.offset
        guard partitionState.gap(at: offset) == nil else { return partitionState.advance(past: offset) }
        if let fault {
            partitionState.error = .store(fault)
            return
        }
        var state = KeyState.unknown
        // An earlier owner got further with this key, and wrote it only after this job's verdict was in Kafka.
        if partitionState.withKeys({ readKey(into: &state, from: &$0) }), offset <= state.lastOffset {
            return partitionState.advance(past: offset)
        }

        let checked = checked[signatureChecks]
        let partitionContext = partitionState.partitionContext
        do {
            let decision = try MillRules.decide(job, keyState: consume state, in: partitionContext, checked: checked)
            if let policy = decision.policy { partitionState.partitionContext.inForce = policy }
            if decision.isKeyChanged {
                partitionState.withKeys { writeKey(decision.keyState, to: &$0, checked: checked) }
            }
            partitionState.advance(past: offset)
            partitionState.lastJob = JobFingerprint(offset: offset, digest: job.identity.digest)
            decided(record, decision)
        } catch {
            partitionState.error = .stop(.laterRules(error.rules, at: error.offset))
        }
    }

    /// Returns whether the key is known.
    private mutating func readKey(into state: inout KeyState, from keys: inout KeyTable) -> Bool {
        findKey(in: keys)  // An earlier job of this batch may have added it.
        if let key { keys.read(at: key, into: &state) }
        return key != nil
    }

    private mutating func writeKey(_ state: KeyState, to keys: inout KeyTable, checked: SignatureResults) {
        guard let id = job.identity.keyID else { return }
        precondition(state.lastOffset == job.identity.offset, "a state that this job did not make")
        if state.firstCountedOffset != nil, key.map({ keys.entries[$0].isCounted }) != true {
            partitionState.countKey()
        }
        if let key { keys.set(at: key, to: state) }
        let number = key ?? keys.insert(id, replacing: nil, state: state)
        if let publicKey = keys.entries[number].publicKey {
            checked.withPrecomputedPoints(for: publicKey) { keys.keep($0, at: number) }
        }
    }
}
