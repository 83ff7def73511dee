import MillCommand
import MillEncoding
import MillEngine
import MillMessages
import MillNamespace
import MillRules
import MillSystem
import Synchronization

/// Prints a namespace's keys, with a thread for each of several partitions.
package struct KeyList: Sendable {
    private static let subject = Option.filter("subject", valueName: "NAME", help: "Only this account's keys")
    private static let appID = Option.filter("app-id", valueName: "ID", help: "Only this app's keys")
    private static let status = Option.filter("status", valueName: "registered|revoked|erased", help: "Only these keys")
    private static let idle = Option.filter(
        "idle", valueName: "AGE", help: "Only keys that were neither registered nor used within this time")

    static let command = Command(
        name: "keys list", summary: "Print the keys that match, as JSON Lines",
        details: """
            Each line has the key_id and what 'keys show' gives. The jobs after each checkpoint are decided here, so \
            the list is current with or without workers. Writes nothing to Kafka and joins no group.
            """,
        example: """
            attestmill keys list -b kafka:9092 --subject user-1842
            attestmill keys list -b kafka:9092 --idle 400d | attestmill keys erase -b kafka:9092 -
            """,
        options: [subject, appID, status, idle, .stateOnly, .sameOffsets, .partitionThreads, .scratch] + Option.kafka
    ) { arguments in
        var filter = KeyFilter()
        filter.subject = arguments.optionalText(subject).map { ExactString($0) }
        filter.appID = arguments.optionalText(appID).map { ExactString($0) }
        filter.status = try arguments.optionalValue(status, expected: "registered, revoked or erased") { word in
            [KeyState.Status.registered, .revoked, .erased].first { Verdict.KeyStatus($0).rawValue == word }
        }
        filter.idleSince = try arguments.optionalDuration(idle).map { .now - $0 }
        let threads = try arguments.partitionThreads

        var list = KeyList(of: try Cluster(Connection(arguments)), filter: filter)
        list.extent = Replay.Extent(arguments)
        list.threads = threads
        list.scratch = arguments.optionalText(.scratch)
        do {
            try list.run(writing: SharedOutput().write)
        } catch let blocked as Replay.BlockedError {
            throw blocked.suggestingStateOnly(to: "list")
        }
        return .ok
    }

    /// One that no thread is using.
    private struct IdleReplay: @unchecked Sendable { let replay: Replay }

    var threads = availableCores
    var scratch: String?
    package var tuning = Tuning()
    var extent = Replay.Extent.endOfJobs(trustsOtherClusters: false)
    private let cluster: Cluster
    private let filter: KeyFilter

    package init(of cluster: Cluster, filter: KeyFilter) {
        self.cluster = cluster
        self.filter = filter
    }

    /// Any thread calls `write`, with whole lines. If it throws, the lines so far are right but some are missing.
    package func run(writing write: @escaping @Sendable (Bytes) throws -> Void) throws {
        let spans = try cluster.watermarks(of: .state)
        let pool = PartitionPool(threads: threads, work: Int64(spans.map(\.count).reduce(0, +)), unit: "state records")
        let idle = Mutex<[IdleReplay]>([])
        let undated = try usingScratch {
            try pool.map(spans.indices.map(Int32.init)) { partition, pool in
                let replay = try idle.withLock { $0.popLast() } ?? IdleReplay(replay: newReplay())
                defer { idle.withLock { $0.append(replay) } }
                var position = spans[Int(partition)].lowerBound
                return try list(partition, with: replay.replay, writing: write) { offset in
                    try pool.advance(by: offset - exchange(&position, with: offset))
                }
            }.reduce(0, +)
        }
        guard undated > 0 else { return }
        Logger.standard.warning(
            "some of these keys were imported without the time of their last use, which may be recent",
            ["keys": undated])
    }

    private func newReplay() throws -> Replay {
        var replay = try Replay(cluster, extent: extent, scratch: scratch, progress: nil)
        replay.tuning = tuning
        return replay
    }

    /// Returns how many keys it has called idle although they were used at some unknown time.
    private func list(
        _ partition: Int32, with replay: Replay, writing write: @escaping (Bytes) throws -> Void,
        reached: (Int64) throws -> Void
    ) throws -> Int {
        var lines = LineBuffer(writing: write)
        var undated = 0
        try replay.scan(partition, reached: reached) { id, key, rules in
            guard filter.takes(key) else { return }
            if filter.idleSince != nil, key.registration?.hasUndatedUse == true { undated += 1 }
            try KeyLine.add(id, key, under: rules, to: &lines)
        }
        try lines.flush()
        return undated
    }
}

extension Registration {
    fileprivate var hasUndatedUse: Bool { lastUsedAt == nil && replayWindow.highest > 0 }
}
