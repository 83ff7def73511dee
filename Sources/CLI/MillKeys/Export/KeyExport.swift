import MillCommand
import MillEncoding
import MillEngine
import MillMessages
import MillNamespace
import MillRules
import MillSystem

/// Writes a namespace's keys as jobs. The keys are kept in temporary stores while the receipts, which are twenty times
/// as large, are streamed: a key is written when its receipt is read, and the remaining keys at the end.
package struct KeyExport {
    private static let subject = Option.value("subject", valueName: "NAME", help: "Only this account's keys")

    static let command = Command(
        name: "keys export", summary: "Print the keys as jobs that 'send' can load into another namespace",
        details: """
            Counters, subjects, flags, revocations and receipts go along. The jobs after each checkpoint are decided \
            here, so the export is current with or without workers. It needs about 400 bytes of disk for each key.
            """,
        example: """
            attestmill keys export -b kafka:9092 > keys.jsonl
            attestmill keys export -b kafka:9092 --subject user-1842
            """,
        options: [subject, .stateOnly, .sameOffsets, .scratch] + Option.kafka
    ) { arguments in
        let output = Output()
        var export = KeyExport(of: try Cluster(Connection(arguments)))
        export.subject = arguments.optionalText(subject).map { ExactString($0) }
        export.scratch = arguments.optionalText(.scratch)
        export.extent = Replay.Extent(arguments)
        let counts = try export.run { try output.line($0) }
        try output.flush()
        if counts.receiptsLost > 0 {
            Logger.standard.warning(
                "some keys go without their receipt and risk metric: the receipts topic has none that still verifies",
                ["keys": counts.receiptsLost])
        }
        Logger.standard.info(
            "exported", ["registered": counts.registered, "revoked": counts.revoked, "erased": counts.erased])
        return .ok
    }

    package var subject: ExactString?
    var scratch: String?
    /// How much of a partition's state is sorted in memory.
    package var sortBytes = Tuning().sortBytes
    var extent = Replay.Extent.endOfJobs(trustsOtherClusters: false)
    private let cluster: Cluster

    package init(of cluster: Cluster) { self.cluster = cluster }

    /// Nothing is written unless every partition could be brought up to date.
    package func run(writing write: @escaping (Bytes) throws -> Void) throws -> ExportCounts {
        try usingScratch {
            let progress = ProgressLine()
            let receiptPartitions = try cluster.partitionCount(of: [.receipts])
            var replay = try Replay(cluster, extent: extent, scratch: scratch, progress: progress)
            replay.tuning.sortBytes = sortBytes
            let recent = try Spool(under: scratch)
            let partitions = try Self.runAll(of: replay) { try recent.add($0.json) }
            progress.clear()

            let writer = ExportWriter(
                subject: subject, rules: partitions.compactMap(\.inForce?.policy.rules).max() ?? .one,
                progress: File.standardOutput.isTerminal ? nil : progress, write: write)
            let matcher = ReceiptMatcher(partitions, writer: writer)
            try recent.drain(matcher.offer)
            let ranges = try partitionsToRead(among: receiptPartitions, of: partitions, for: writer).map {
                PartitionReader.PartitionRange($0)
            }
            try replay.reader.read(.receipts, ranges) { try $0.value.map(matcher.offer) }
            try matcher.finish()
            for partition in partitions { try partition.keys.forEachKey { try writer.add($0, $1, receipt: nil) } }
            return writer.counts
        }
    }

    private static func runAll(
        of replay: Replay, keep: (ReceiptRecord) throws -> Void
    ) throws -> [Replay.ReplayedPartition] {
        do {
            return try (0..<replay.partitions).map { try replay.run($0, keep: keep) }
        } catch let blocked as Replay.BlockedError {
            throw blocked.suggestingStateOnly(to: "export")
        }
    }

    /// The partitions of the receipts topic that are worth reading. One account's keys are in few of them.
    private func partitionsToRead(
        among count: Int32, of partitions: [Replay.ReplayedPartition], for writer: ExportWriter
    ) throws -> [Int32] {
        guard subject != nil else { return Array(0..<count) }
        var partitionsToRead: Set<Int32> = []
        for partition in partitions {
            try partition.keys.forEachKey { id, key in
                if writer.wants(key), key.registration?.receiptCreatedAt != nil {
                    partitionsToRead.insert(Routing.partition(of: id, among: count))
                }
            }
        }
        return partitionsToRead.sorted()
    }
}
