import MillKafka
import MillMessages
import MillNamespace
import MillSystem
import Synchronization

/// Makes the front's blocking calls on a thread of its own, so that requests are answered while no broker is.
final class BrokerMonitor: Sendable {
    /// Where jobs go, and where replies will come.
    struct Layout {
        let jobPartitions: Int32
        let replyPartition: Int32
        let replyEnd: Int64
    }

    private static let checkInterval = Duration.seconds(2)

    private let found = Mutex<Result<Layout?, Failure>>(.success(nil))

    /// Notifies `wakeup` when `layout` has an answer. It then keeps `status` told of the brokers, until a stop signal.
    init(_ connection: Connection, status: FrontStatus, notifying wakeup: WakeupEvent) throws(Failure) {
        let admin = try connection.admin()
        Thread.spawn("brokers") { [self] in
            let result = Result { () throws(Failure) in try Self.awaitLayout(connection, admin) }
            found.withLock { $0 = result }
            wakeup.notify()
            repeat {
                status.isBrokerInReach.store(admin.isReachable(within: Self.checkInterval), ordering: .relaxed)
            } while !StopSignal.wait(Self.checkInterval)
        }
    }

    /// Nil until a broker has answered. Throws if a topic or a right is missing.
    func layout() throws(Failure) -> Layout? { try found.withLock { $0 }.get() }

    /// Nil if a stop signal comes first.
    private static func awaitLayout(_ connection: Connection, _ admin: Admin) throws(Failure) -> Layout? {
        let topic = connection.namespace.topic(.replies)
        while let (metadata, _) = connection.awaitBroker(asking: admin) {
            let jobs = try metadata.partitionCount(of: [.jobs], in: connection.namespace)
            let replies = try metadata.partitionCount(of: [.replies], in: connection.namespace)
            // Fronts may share a partition, at the cost of reading past each other's replies.
            let own = Int32.random(in: 0..<max(replies, 1))
            do {
                if let held = try admin.watermarks(of: topic, partitions: own..<own + 1, timeout: checkInterval)[own] {
                    return Layout(jobPartitions: jobs, replyPartition: own, replyEnd: held.upperBound)
                }
            } catch {
                let failure = connection.failure(to: "find the offsets of \(topic)", error, of: admin)
                if error.kind == .notAuthorized { throw failure }
                Logger.standard.warning("waiting for the reply topic", ["cause": failure])
            }
            StopSignal.wait(.milliseconds(200))
        }
        return nil
    }
}
