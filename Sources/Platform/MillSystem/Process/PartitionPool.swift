import Synchronization

/// A pool of threads that each work on one partition at a time, with a progress bar on the terminal.
package final class PartitionPool: Sendable {
    private struct Cancelled: Error {}

    private let threads: Int
    private let work: Int64
    private let unit: String?
    private let done = Atomic<Int64>(0)
    private let isCancelled = Atomic(false)

    /// `work` is in offsets. With no `unit` to count them in, there is no progress bar.
    package init(threads: Int, work: Int64, unit: String?) {
        self.threads = threads
        self.work = work
        self.unit = unit
    }

    /// Throws once another thread has failed.
    package func advance(by count: Int64) throws {
        done.wrappingAdd(count, ordering: .relaxed)
        if isCancelled.load(ordering: .relaxed) { throw Cancelled() }
    }

    /// The results are in the order of the partitions. The first error cancels the remaining work.
    package func map<Value: Sendable>(
        _ partitions: [Int32], _ body: @escaping @Sendable (Int32, PartitionPool) throws -> Value
    ) throws -> [Value] {
        let workQueue = WorkQueue<Value>(partitions)
        let threads = (0..<min(threads, partitions.count)).map { number in
            Thread.spawn("partitions-\(number)") { workQueue.work(in: self, body) }
        }
        let line = ProgressLine()
        let start = ContinuousClock.now
        while workQueue.ended.load(ordering: .acquiring) < threads.count {
            guard !workQueue.wakeup.wait(.milliseconds(200)), let unit else { continue }
            line.update(Self.bar(done.load(ordering: .relaxed), of: work, unit, after: .now - start))
        }
        line.clear()
        for thread in threads { thread.join() }
        if let error = workQueue.error.withLock({ $0 }) { throw error }
        return workQueue.results.withLock { results in partitions.compactMap { results[$0] } }
    }

    package static func bar(_ done: Int64, of work: Int64, _ unit: String, after elapsed: Duration) -> String {
        let share = min(1, Double(done) / Double(max(work, 1)))
        let left =
            share > 0 && elapsed >= .seconds(1) ? ", \((elapsed * min((1 - share) / share, 1e9)).spelled) left" : ""
        return "\(progressBar(done, of: work))  \(grouped(min(done, work))) of \(grouped(work)) \(unit)\(left)"
    }

    private final class WorkQueue<Value: Sendable>: Sendable {
        let results = Mutex<[Int32: Value]>([:])
        let error = Mutex<(any Error)?>(nil)
        let ended = Atomic(0)
        let wakeup = WakeupEvent()
        private let waiting: Mutex<ArraySlice<Int32>>

        init(_ partitions: [Int32]) { waiting = Mutex(partitions[...]) }

        func work(in pool: PartitionPool, _ body: (Int32, PartitionPool) throws -> Value) {
            do {
                while let partition = waiting.withLock({ $0.popFirst() }) {
                    try pool.advance(by: 0)
                    let result = try body(partition, pool)
                    results.withLock { $0[partition] = result }
                }
            } catch let failure {
                error.withLock { $0 = $0 ?? failure }
                pool.isCancelled.store(true, ordering: .relaxed)
            }
            ended.add(1, ordering: .releasing)
            wakeup.notify()
        }
    }
}
