import MillEngine
import MillKafka
import MillSystem

/// A worker's threads, as its main thread sees them: it gives them partitions, and takes those back.
final class WorkerThreads {
    /// For the checkpoints of a handover.
    private static let handoverTimeMax = Duration.seconds(15)
    /// The same while the broker seems to be out of reach.
    private static let unreachableHandoverTimeMax = Duration.seconds(2)

    let mailboxes: [Mailbox<WorkerThread.Message>]
    private let threads: [Thread]
    private let workerStatus: WorkerStatus
    private var assignment: ThreadAssignment<Int32>
    /// What is left of `handoverTimeMax` for all handovers after the stop signal together.
    private var stoppingTimeLeft = WorkerThreads.handoverTimeMax

    init(_ configuration: WorkerThread.Configuration) {
        workerStatus = configuration.workerStatus
        assignment = ThreadAssignment(threads: configuration.threadCount)
        mailboxes = (0..<configuration.threadCount).map { _ in Mailbox() }
        threads = mailboxes.enumerated().map { number, mailbox in
            Thread.spawn("worker-\(number)") {
                do { try WorkerThread(number, configuration: configuration, mailbox: mailbox).run() } catch {
                    configuration.workerStatus.fail(error)
                }
                configuration.workerStatus.noteEnded(threadNumber: number)
            }
        }
    }

    var partitions: [Int32] { assignment.pieces }

    /// The partitions to move so that no thread has two more than another.
    var surplus: [Int32] { assignment.surplus }

    func has(_ partition: Int32) -> Bool { assignment.thread(of: partition) != nil }

    func assign(_ partitions: [Int32]) {
        for partition in partitions {
            let threadNumber = assignment.add(partition)
            workerStatus.noteAssigned(partition, to: threadNumber)
            mailboxes[threadNumber].post(.assign(partition))
        }
    }

    /// Returns when checkpoints cover their jobs so far, or false if it gave up. They are served all the while.
    func checkpoint(_ partitions: [Int32]) -> Bool {
        for partition in partitions { workerStatus.change(partition) { $0.isCheckpointAwaited = true } }
        requestCheckpoints(of: partitions)
        return awaitCheckpoints(of: partitions, while: \.isCheckpointAwaited)
    }

    func requestCheckpoints(of partitions: [Int32]) {
        for partition in partitions {
            guard let threadNumber = assignment.thread(of: partition) else { continue }
            mailboxes[threadNumber].post(.checkpoint(partition))
        }
    }

    /// Returns when their stores are closed, which they must be before a partition can go to another thread.
    func release(_ partitions: [Int32], withCheckpoint: Bool) {
        let held = partitions.compactMap { partition in assignment.remove(partition).map { (partition, mailboxes[$0]) }
        }
        if withCheckpoint {
            for (partition, mailbox) in held { mailbox.post(.release(partition)) }
            if !awaitCheckpoints(of: partitions, while: { _ in true }) {
                Logger.standard.warning("no last checkpoint in time; the next owner will decide the newest jobs again")
            }
        }
        for (partition, mailbox) in held { mailbox.post(.abandon(partition)) }
        while !workerStatus.wait(for: partitions, timeout: .seconds(1), while: { _ in true }) {}
    }

    /// `meanwhile` runs while they end.
    func finish(meanwhile: () -> Void) {
        for mailbox in mailboxes { mailbox.post(.finish) }
        meanwhile()
        for thread in threads { thread.join() }
    }

    /// False if it gave up.
    private func awaitCheckpoints(
        of partitions: [Int32], while isPending: (WorkerStatus.OwnedPartition) -> Bool
    ) -> Bool {
        let started = ContinuousClock.now
        let step = Duration.milliseconds(250)
        while !workerStatus.wait(for: partitions, timeout: step, while: isPending) {
            if StopSignal.isRaised { stoppingTimeLeft -= step }
            let limit =
                workerStatus.snapshot.isReachable == true ? Self.handoverTimeMax : Self.unreachableHandoverTimeMax
            if started.duration(to: .now) > limit || stoppingTimeLeft <= .zero { return false }
        }
        return true
    }
}
