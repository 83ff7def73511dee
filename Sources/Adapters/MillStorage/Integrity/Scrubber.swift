import MillEngine
import MillLMDB

/// Periodically checks a whole open store. Reads find damage only in what they touch; this finds the rest, most of it
/// before a write touches it.
final class Scrubber {
    /// Between two scrubs of a small store.
    private static let pauseMin = Duration.seconds(10)
    /// The pause for each entry of a larger store. It is 25,000 times what an entry takes to check, so a thread's 48
    /// stores cost 0.2% of a core.
    private static let pauseForEachEntry = Duration.milliseconds(4)

    private var task: StoreTask<Void>?
    private var idleSince: Duration?

    var isRunning: Bool { task != nil && task?.result == nil }

    /// Throws what the last scrub has found.
    func isDue(at now: Duration, entryCount: Int64) throws(StoreFault) -> Bool {
        guard !isRunning else { return false }
        try task.take()?.result?.get()
        let since = idleSince ?? now
        idleSince = since
        return now - since >= Self.pauseMin && now - since >= Self.pauseForEachEntry * entryCount
    }

    func start(on thread: TaskThread?, checking file: DataFile, against commit: CommitState) {
        idleSince = nil
        task = StoreTask(on: thread) { _ = try StoreIndex(checking: file, against: commit, until: $0) }
    }

    func reset() {
        task.take()?.cancel()
        idleSince = nil
    }
}
