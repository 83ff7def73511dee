import MillEngine
import MillService
import Synchronization

/// A thread that writes stores one after another, so that deciding goes on while a commit waits for the disk.
package final class StoreWriter {
    final class Task: Sendable {
        private let work: Mutex<(@Sendable () throws -> Written)?>
        private let outcome = Mutex<Result<Written, StoreFault>?>(nil)

        init(_ work: @escaping @Sendable () throws -> Written) { self.work = Mutex(work) }

        /// Nil until it is over. By then the work has let go of its environment.
        var result: Result<Written, StoreFault>? { outcome.withLock { $0 } }

        func run() {
            let result = work.withLock { work in
                defer { work = nil }
                return Result<Written, StoreFault> { [work] () throws(StoreFault) in try faulting { try work!() } }
            }
            outcome.withLock { $0 = result }
        }

        func wait() {
            while result == nil { Thread.sleep(for: .milliseconds(1)) }
        }
    }

    private final class Inbox: Sendable {
        /// Nil ends the thread.
        private let queue = Mutex<[Task?]>([])
        private let doorbell = Doorbell()
        let busySince = Mutex<ContinuousClock.Instant?>(nil)

        func post(_ task: Task?) {
            queue.withLock { $0.append(task) }
            doorbell.ring()
        }

        func serve(ringing finished: Doorbell) {
            while true {
                _ = doorbell.wait(.seconds(3600))
                for task in queue.withLock({ exchange(&$0, with: []) }) {
                    guard let task else { return }
                    busySince.withLock { $0 = .now }
                    task.run()
                    busySince.withLock { $0 = nil }
                    finished.ring()
                }
            }
        }
    }

    private let inbox = Inbox()
    private let thread: Thread

    /// `finished` is rung after each write.
    package init(ringing finished: Doorbell) {
        thread = Thread.spawn("store") { [inbox] in inbox.serve(ringing: finished) }
    }

    deinit {
        inbox.post(nil)
        thread.join()
    }

    /// When the write that is under way began. A disk that hangs shows only here.
    package var busySince: ContinuousClock.Instant? { inbox.busySince.withLock { $0 } }

    func run(_ task: Task) { inbox.post(task) }
}
