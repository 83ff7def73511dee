import CMillKafka
import Synchronization

/// Holds a share of one topic's partitions in a consumer group, and reads none of them: a `Consumer` does that, so
/// that no slow work has to happen inside a rebalance. `poll`, `commit` and `close` belong to one thread at a time.
package final class GroupMember: KafkaClient, @unchecked Sendable {
    /// The second argument says that the group has already given the partitions to someone else.
    package typealias Revoked = (_ partitions: [Int32], _ lost: Bool) -> Void

    /// A member that has given partitions up joins again at once, and a commit must not race with that.
    private static let commitPauseAfterRebalance = Duration.milliseconds(200)

    package private(set) var assignment: Set<Int32> = []
    /// Whether the group has given this member its share, which may be empty, and has not evicted it since.
    package private(set) var hasJoined = false

    let handle: ClientHandle
    private let topic: String
    private let events: Queue
    private var uncommitted: [Int32: Commit] = [:]
    private var committing: [Int32: Commit]?
    private var commitPause = Deadline(after: .zero)
    private var isClosed = false
    private var wasEverAssigned = false

    package init(_ settings: ClientSettings, group: String, topic: String) throws(KafkaError) {
        self.topic = topic
        handle = try ClientHandle(settings, role: .groupMember(group: group))
        try check(rd_kafka_poll_set_consumer(handle.pointer))
        events = Queue(of: handle, rd_kafka_queue_get_consumer)
        let anyPartition: Int32 = -1
        let topics = PartitionList(topic: topic, offsets: [anyPartition: LogicalOffset.none])
        try check(topics.withPointer { rd_kafka_subscribe(handle.pointer, $0) })
    }

    deinit {
        close(timeout: .seconds(1))
        // Before 2.3, librdkafka aborts when it destroys a member that was in the middle of its first rebalance.
        if !wasEverAssigned, !Librdkafka.isAtLeast(2, 3) { handle.neverDestroy() }
    }

    package var lastConnectionError: String? { handle.lastConnectionError }

    /// What the coordinator calls this member. Empty until it has joined.
    package var memberID: String {
        guard let id = rd_kafka_memberid(handle.pointer) else { return "" }
        defer { rd_kafka_mem_free(handle.pointer, id) }
        return String(cString: id)
    }

    /// Serves what has come, having waited up to `timeout` for it. The group waits for `revoked` to return before it
    /// gives those partitions away. `assigned` ends each rebalance, even one that adds nothing. Throws only what is
    /// fatal, such as being fenced. A member that is not polled within `max.poll.interval.ms` loses its share.
    package func poll(
        waiting timeout: Duration = .zero, assigned: ([Int32]) -> Void, revoked: Revoked
    ) throws(KafkaError) {
        serve(waiting: timeout, assigned: assigned, revoked: revoked)
        if let fatalError = handle.fatalError { throw fatalError }
        if commitPause.hasPassed && committing == nil { sendCommit() }
    }

    /// Publishes the next offset of each partition, without waiting. During a rebalance it is held back for a later
    /// `poll`: the broker would refuse it, and before 2.10 librdkafka then gives up the whole assignment.
    package func commit(_ commits: [Int32: Commit]) {
        uncommitted.merge(commits) { _, newer in newer }
        if commitPause.hasPassed && committing == nil { sendCommit() }
    }

    /// The same with no metadata.
    package func commit(_ offsets: [Int32: Int64]) { commit(offsets.mapValues { Commit(offset: $0) }) }

    /// Sends the last commit and leaves the group. A member with a `group.instance.id` keeps its place until its
    /// session ends, so that a restart moves nothing.
    package func close(timeout: Duration, revoked: Revoked = { _, _ in }) {
        guard !isClosed else { return }
        sendCommit()
        isClosed = true
        events.wake(nil)
        // From here on librdkafka forwards the member's events to this queue, and reading ours follows them there.
        let last = Queue(of: handle)
        defer { withExtendedLifetime(last) {} }
        guard (try? check(owned: rd_kafka_consumer_close_queue(handle.pointer, last.pointer))) != nil else { return }
        let deadline = Deadline(after: timeout)
        while rd_kafka_consumer_closed(handle.pointer) == 0 && !deadline.hasPassed {
            serve(waiting: .milliseconds(10), assigned: { _ in }, revoked: revoked)
        }
    }

    /// Signals an eventfd when there is something to poll. It must stay open until this member is closed.
    package func wake(_ descriptor: Int32) { events.wake(descriptor) }

    /// Commits from inside `revoked`, where `commit` comes too late, and waits for the broker's answer. It is for
    /// members whose successor starts at the group's offsets. A refusal can cost one more rebalance.
    package func handOver(_ offsets: [Int32: Int64], of topic: String, timeout: Duration) throws(KafkaError) {
        guard !offsets.isEmpty else { return }
        let answers = Queue(of: handle)
        try check(
            PartitionList(topic: topic, offsets: offsets).withPointer {
                rd_kafka_commit_queue(handle.pointer, $0, answers.pointer, nil, nil)
            })
        try check(answers.nextEvent(within: timeout)?.code ?? RD_KAFKA_RESP_ERR__TIMED_OUT)
    }

    /// Where the group has got to in these partitions. One that has never had a commit is left out.
    package func committedOffsets(
        of topic: String, partitions: some Collection<Int32>, timeout: Duration
    ) throws(KafkaError) -> [Int32: Int64] {
        guard !partitions.isEmpty else { return [:] }
        let wanted = PartitionList(topic: topic, partitions: partitions, offset: LogicalOffset.none)
        return try wanted.withPointer { list throws(KafkaError) in
            try check(rd_kafka_committed(handle.pointer, list, max(1, timeout.timeout)))
            return try PartitionList.offsets(in: list)
        }
    }

    private func serve(waiting timeout: Duration, assigned: ([Int32]) -> Void, revoked: Revoked) {
        var timeout = timeout
        while let event = events.nextEvent(within: timeout) {
            defer { withExtendedLifetime(event) {} }
            timeout = .zero
            switch event.type {
            case RD_KAFKA_EVENT_REBALANCE:
                let list = rd_kafka_event_topic_partition_list(event.pointer)
                let partitions = PartitionList.partitions(of: topic, in: list)
                if event.code == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS {
                    take(partitions, assigned)
                } else {
                    release(partitions, revoked)
                }
                commitPause = Deadline(after: Self.commitPauseAfterRebalance)
            case RD_KAFKA_EVENT_OFFSET_COMMIT:
                if event.code != RD_KAFKA_RESP_ERR_NO_ERROR {
                    uncommitted.merge(committing ?? [:]) { newer, _ in newer }
                    commitPause = Deadline(after: .seconds(1))
                }
                committing = nil
            case RD_KAFKA_EVENT_ERROR:
                event.logError()
            default:
                break
            }
        }
    }

    private func take(_ partitions: [Int32], _ assigned: ([Int32]) -> Void) {
        handle.callbacks.isJoining.store(false, ordering: .relaxed)
        hasJoined = true
        wasEverAssigned = true
        assignment.formUnion(partitions)
        assigned(partitions)
        // At the end, there is no committed offset to look up, and nothing to fetch before the pause takes hold.
        PartitionList(topic: topic, partitions: partitions, offset: LogicalOffset.end).withPointer { list in
            if isCooperative {
                try? check(owned: rd_kafka_incremental_assign(handle.pointer, list))
            } else {
                rd_kafka_assign(handle.pointer, list)
            }
            rd_kafka_pause_partitions(handle.pointer, list)
        }
    }

    private func release(_ partitions: [Int32], _ revoked: Revoked) {
        let held = partitions.filter(assignment.contains)
        assignment.subtract(held)
        let isLost = rd_kafka_assignment_lost(handle.pointer) != 0
        if isLost { hasJoined = false }
        if !held.isEmpty { revoked(held, isLost) }
        for partition in held { uncommitted[partition] = nil }
        PartitionList(topic: topic, partitions: partitions, offset: LogicalOffset.none).withPointer { list in
            if isCooperative {
                try? check(owned: rd_kafka_incremental_unassign(handle.pointer, list))
            } else {
                rd_kafka_assign(handle.pointer, nil)
            }
        }
    }

    private var isCooperative: Bool {
        rd_kafka_rebalance_protocol(handle.pointer).map { String(cString: $0) } == "COOPERATIVE"
    }

    private func sendCommit() {
        guard !isClosed, !uncommitted.isEmpty, !handle.callbacks.isJoining.load(ordering: .relaxed) else { return }
        let commits = uncommitted.filter { assignment.contains($0.key) }
        uncommitted = [:]
        guard !commits.isEmpty else { return }
        let code = PartitionList(topic: topic, commits: commits).withPointer {
            rd_kafka_commit_queue(handle.pointer, $0, events.pointer, nil, nil)
        }
        if code == RD_KAFKA_RESP_ERR_NO_ERROR { committing = commits }
    }
}
