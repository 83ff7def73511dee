import MillEncoding
import MillLMDB
import MillMessages
import MillSystem

/// Sorts on disk the verdicts that are out of their jobs' order. Without tampering, these occur only after a crash.
final class OutOfOrderVerdicts {
    /// What is written or read in one transaction: 4 MB at most.
    private static let batchMax = 256

    private var environment: Environment?
    private var unwritten: [RecordedVerdict] = []
    private var ready: ArraySlice<RecordedVerdict> = []
    /// The first key that has not been read. Nil when all have.
    private var resumption: Bytes? = []

    func add(_ verdict: RecordedVerdict) throws {
        unwritten.append(verdict)
        if unwritten.count == Self.batchMax { try write() }
    }

    /// In the order of their jobs. None may be added after the first call.
    func next() throws -> RecordedVerdict? {
        if ready.isEmpty, let start = resumption.take() { try read(from: start) }
        return ready.popFirst()
    }

    private func write() throws {
        guard !unwritten.isEmpty else { return }
        let environment =
            try environment
            ?? withUnlinkedDirectory { try Environment(directory: $0, databases: ["verdicts"], access: .unsynced) }
        self.environment = environment
        try environment.write { transaction in
            for verdict in unwritten {
                var key = Bytes()
                key.append(bigEndian: verdict.job)
                key.append(bigEndian: verdict.position)
                try transaction.put(key, verdict.json, in: environment.database("verdicts"))
            }
        }
        unwritten.removeAll()
    }

    private func read(from start: Bytes) throws {
        try write()
        guard let environment else { return }
        var batch: [RecordedVerdict] = []
        try environment.read().scan(environment.database("verdicts"), from: start) { key, value in
            guard batch.count < Self.batchMax else {
                resumption = Bytes(copying: key)
                return false
            }
            var key = ByteReader(Bytes(copying: key))
            let job = try key.integer(Int64.self)
            let position = try key.integer(Int64.self)
            batch.append(RecordedVerdict(job: job, position: position, json: Bytes(copying: value)))
            return true
        }
        ready = batch[...]
    }
}
