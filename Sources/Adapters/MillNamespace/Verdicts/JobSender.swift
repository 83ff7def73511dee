import MillEncoding
import MillMessages
import MillSystem

/// Sends jobs to their keys' partitions, and prints the verdicts that are asked for.
package final class JobSender {
    package enum Waiting {
        case forBroker
        case forEveryVerdict(timeout: Duration?)
        case forRefusals(timeout: Duration?)
    }

    package private(set) var sent = 0
    /// How many verdicts were `rejected` or `invalid`.
    package private(set) var refused = 0
    /// How many of those refusals were `key_revoked`.
    package private(set) var revoked = 0
    /// Called with each verdict, before it is printed.
    package var onVerdict: (WrittenVerdict) -> Void = { _ in }
    package let partitions: Int32
    package let writer: TopicWriter
    /// Nil if it waits only for the broker.
    package let watch: VerdictWatch?
    private let waiting: Waiting
    private let output = Output()

    package init(_ cluster: Cluster, waiting: Waiting) throws(Failure) {
        self.waiting = waiting
        partitions = try cluster.partitionCount(of: [.jobs])
        switch waiting {
        case .forBroker:
            watch = nil
            writer = try TopicWriter(cluster.connection, topic: .jobs)
        case .forEveryVerdict(let timeout), .forRefusals(let timeout):
            let watch = try VerdictWatch(cluster, timeout: timeout)
            self.watch = watch
            writer = watch.writer
        }
    }

    /// Returns the job's partition. Jobs with no key go to each in turn. Blocks while too many verdicts are awaited.
    @discardableResult
    package func send(_ job: Bytes, about keyID: KeyID?) throws -> Int32 {
        let key = keyID?.recordKey
        let partition = key.map { Routing.partition(ofKey: $0, among: partitions) } ?? Int32(sent % Int(partitions))
        while watch?.isFull == true { try collect(waiting: .milliseconds(10)) }
        sent += 1
        try watch?.send(job, key: key, to: partition) ?? writer.write(partition: partition, key: key, value: job)
        return partition
    }

    /// Takes the acknowledgements and verdicts that have come, having waited up to `wait` for the first.
    package func collect(waiting wait: Duration, clearing progress: ProgressLine? = nil) throws {
        guard let watch else { return try writer.collect(waiting: wait) }
        let verdicts = try watch.verdicts(waiting: wait)
        if !verdicts.isEmpty, File.standardOutput.isTerminal { progress?.clear() }
        for verdict in verdicts {
            onVerdict(verdict)
            let isRefusal = verdict.outcome == .rejected || verdict.outcome == .invalid
            if isRefusal { refused += 1 } else if case .forRefusals = waiting { continue }
            if isRefusal, verdict["reason"] == Reason.keyRevoked.rawValue { revoked += 1 }
            try output.line(verdict.json)
        }
        try output.flush()
    }

    package func finish() throws {
        while let watch, watch.pendingCount > 0 { try collect(waiting: .milliseconds(10)) }
        try writer.finish()
    }
}
