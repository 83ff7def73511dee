import MillCommand
import MillEncoding
import MillEngine
import MillMessages
import MillRules
import MillSystem

let verifyCommand = Command(
    name: "verify", summary: "Decide a file of jobs, with no Kafka",
    details: """
        Prints one verdict for each line that is not blank, as a worker with one partition would. Keys and counters are \
        kept in memory for this run only. The exit status is 1 if any job is rejected or invalid.
        """,
    example: "attestmill verify --policy policy.json jobs.jsonl",
    options: [.requiredPolicy, .crypto],
    operands: [.optional("JOBS", help: "JSON Lines; standard input by default")]
) { arguments in
    let policy = PolicyInForce(try PolicyFile.load(arguments.text(.requiredPolicy)), partitions: 1)
    let partitionState = PartitionState(PartitionContext(namespace: .standard, topicPartitions: 1, inForce: policy))
    let decider = Decider(try arguments.choice(.crypto))
    let jobs = try LineReader.ofJobs(at: arguments.operands.first)
    let output = Output()
    var status = ExitStatus.ok

    while case let batch = try jobs.batch(from: partitionState.nextOffset), !batch.isEmpty {
        var verdicts: [Bytes] = []
        decider.decide(batch, in: partitionState) { _, decision in
            if [.rejected, .invalid].contains(decision.verdict.outcome) { status = .finding }
            verdicts.append(decision.verdict.json)
        }
        for verdict in verdicts { try output.line(verdict) }
        try output.flush()
        if case .stop(.laterRules(let rules, _)) = partitionState.error {
            throw Failure(
                .configuration,
                "The policy of job \(partitionState.nextOffset) asks for rules \(rules); upgrade attestmill.")
        }
    }
    return status
}

extension LineReader {
    /// The next job, and those that have arrived behind it. Empty at the end.
    fileprivate func batch(from offset: Int64) throws(FileError) -> [LogRecord] {
        var batch: [LogRecord] = []
        var counter = BatchCounter()
        while batch.isEmpty || isReady, !counter.isFull, let job = try nextJob() {
            let record = LogRecord(partition: 0, offset: offset + Int64(batch.count), timestamp: .now, value: job)
            batch.append(record)
            counter.add(record)
        }
        return batch
    }
}
