import MillKafka
import Synchronization
import XCTest

final class GroupMemberTests: XCTestCase {
    /// A member, and what its callbacks have told it.
    private final class ObservedMember {
        let member: GroupMember
        var held: Set<Int32> = []
        var hasLost = false

        init(_ settings: ClientSettings) throws {
            member = try GroupMember(settings, group: "group", topic: MockTopic.name)
        }

        func poll() throws {
            try member.poll(waiting: .milliseconds(10), assigned: { held.formUnion($0) }, revoked: release)
            XCTAssertEqual(held, member.assignment)
        }

        func release(_ partitions: [Int32], lost: Bool) {
            held.subtract(partitions)
            hasLost = hasLost || lost
        }
    }

    /// Older mocks take three seconds over the first join, and each takes a second less than this over the others.
    private let quick = [("session.timeout.ms", "3500"), ("heartbeat.interval.ms", "100")]

    func testMembersShareThePartitionsWhileCommittingAndFetchNothing() throws {
        let mock = try MockTopic(partitions: 4, quick + [("debug", "protocol")])
        mock.cluster.delayAnswers(by: .milliseconds(20))
        let requests = Mutex<[String: Int]>([:])
        let settings = ClientSettings(mock.settings.values) { line in
            guard line.facility == "SEND",
                let request = line.text.split(separator: "Sent ").last?.split(separator: " ").first
            else { return }
            requests.withLock { $0[String(request), default: 0] += 1 }
        }
        let first = try ObservedMember(settings)
        try eventually {
            try first.poll()
            return first.held.count == 4
        }

        let second = try ObservedMember(settings)
        var offset: Int64 = 0
        try eventually {
            offset += 1
            first.member.commit(Dictionary(uniqueKeysWithValues: first.held.map { ($0, offset) }))
            try first.poll()
            try second.poll()
            XCTAssertTrue(first.held.isDisjoint(with: second.held))
            return first.held.count == 2 && second.held.count == 2
        }
        XCTAssertFalse(first.hasLost, "a commit during the rebalance cost the assignment")

        let (kept, admin) = (first.held, try Admin(mock.settings))
        func commits() throws -> [Int32: Commit] {
            try admin.commits(group: "group", topic: MockTopic.name, partitions: kept, timeout: MockTopic.timeout)
        }
        func committed() throws -> [Int32: Int64] {
            try commits().mapValues(\.offset)
        }
        try eventually {
            try first.poll()
            try second.poll()
            return try committed() == Dictionary(uniqueKeysWithValues: kept.map { ($0, offset) })
        }
        let last = Dictionary(uniqueKeysWithValues: kept.map { ($0, offset + 1) })
        first.member.commit(last.mapValues { Commit(offset: $0, metadata: "café \($0)") })
        first.member.close(timeout: MockTopic.timeout, revoked: first.release)
        XCTAssertEqual(first.held, [])
        XCTAssertEqual(try commits(), last.mapValues { Commit(offset: $0, metadata: "café \($0)") })
        let counts = requests.withLock { $0 }
        XCTAssertGreaterThan(counts["HeartbeatRequest"] ?? 0, 0)
        // One may slip out between an assignment and its pause.
        XCTAssertLessThanOrEqual(counts["FetchRequest"] ?? 0, 2)
    }

    func testAnEagerStrategyWorksToo() throws {
        let mock = try MockTopic(partitions: 3, quick + [("partition.assignment.strategy", "range")])
        let observed = try ObservedMember(mock.settings)
        try eventually {
            try observed.poll()
            return observed.member.hasJoined
        }
        XCTAssertEqual(observed.held, [0, 1, 2])
        observed.member.close(timeout: MockTopic.timeout, revoked: observed.release)
        XCTAssertEqual(observed.held, [])
        XCTAssertFalse(observed.hasLost)
    }
}
