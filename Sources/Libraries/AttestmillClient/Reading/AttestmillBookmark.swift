/// How far an ``AttestmillVerdictStream`` has come. Store it to go on from there, with no verdict missed or seen twice.
/// It holds two numbers for each partition, and later releases will read it.
public struct AttestmillBookmark: Hashable, Codable, Sendable {
    struct Place: Hashable, Codable {
        /// An offset of the verdicts topic.
        var nextRecord: Int64
        /// The highest job offset whose verdict has been seen.
        var lastJob: Int64?
    }

    let topic: String
    /// By partition.
    private(set) var places: [Place]

    package init(topic: String, nextRecords: [Int64]) {
        self.topic = topic
        places = nextRecords.map { Place(nextRecord: $0) }
    }

    /// Moves past a record, and tells whether it is the first copy of the verdict of `job`.
    ///
    /// One number is enough for that. A worker writes a partition's verdicts in the order of their jobs, and
    /// begins where all earlier ones have been written, so first copies are in order wherever the repeats fall.
    package mutating func pass(_ partition: Int32, record: Int64, job: Int64?) -> Bool {
        let index = Int(partition)
        places[index].nextRecord = record + 1
        guard let job, job > places[index].lastJob ?? -1 else { return false }
        places[index].lastJob = job
        return true
    }
}
