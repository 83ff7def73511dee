import MillKafka
import MillMessages
import MillNamespace
import MillSystem
import XCTest

final class ReaderAndWriterTests: XCTestCase {
    func testWhatIsWrittenThroughAFullQueueIsReadInStretches() throws {
        let mock = try MockTopic(partitions: 3)
        let connection = connection(to: mock)
        let writer = try TopicWriter(connection, topic: .jobs, defaults: [("queue.buffering.max.messages", "20")])
        for number in 0..<200 {
            try writer.write(partition: Int32(number % 2), key: nil, value: [UInt8(number)])
        }
        try writer.finish()
        XCTAssertEqual(writer.acknowledged, 200)
        XCTAssertEqual(try Cluster(connection).watermarks(of: .jobs), [0..<100, 0..<100, 0..<0])

        let reader = try PartitionReader(connection)
        var offsets: [Int32: [Int64]] = [:]
        try reader.read(.jobs, [.init(0, 10..<20), .init(1, from: .offset(98)), .init(2)]) {
            offsets[$0.partition, default: []].append($0.offset)
        }
        XCTAssertEqual(offsets, [0: Array(10..<20), 1: [98, 99]])
        XCTAssertEqual(reader.ends, [0: 20, 1: 100, 2: 0])

        try reader.start(.jobs, [.init(0, 5..<5), .init(1, 3..<4)])
        XCTAssertEqual(try reader.next()?.value, [7])
        XCTAssertNil(try reader.next())

        try reader.start(.jobs, [.init(0, from: .offset(101))])
        XCTAssertThrowsError(try reader.next()) { XCTAssertEqual(($0 as? PartitionReader.OutOfRange)?.partition, 0) }
    }

    func testEachGivesUpOnASilentBrokerAndNamesIt() throws {
        let mock = try MockTopic()
        mock.cluster.goDown()
        let connection = connection(to: mock, timeout: .milliseconds(300))
        let writer = try TopicWriter(connection, topic: .jobs)
        try writer.write(partition: 0, key: nil, value: [1])
        let attempts: [() throws -> Void] = [
            { _ = try Cluster(connection) }, { try PartitionReader(connection).read(.jobs, [.init(0)]) { _ in } },
            writer.finish,
        ]
        for attempt in attempts {
            XCTAssertThrowsError(try attempt()) { error in
                XCTAssertEqual((error as? Failure)?.category, .unavailable)
                XCTAssertTrue("\(error)".contains(mock.cluster.address))
            }
        }
    }

    func testMissingAndUnequalTopicsAreRefusedAndNotCreated() throws {
        let mock = try MockTopic(partitions: 2)
        try mock.cluster.createTopic("pool.verdicts", partitions: 3)
        var cluster = try Cluster(connection(to: mock))
        XCTAssertEqual(try cluster.partitionCount(of: [.jobs]), 2)
        for (topics, words) in [
            ([.jobs, .state], "no topic pool.state"), ([.jobs, .verdicts], "pool.verdicts has 3"),
        ]
            as [([Namespace.Topic], String)]
        {
            XCTAssertThrowsError(try cluster.partitionCount(of: topics)) { error in
                XCTAssertEqual((error as? Failure)?.category, .configuration)
                XCTAssertTrue("\(error)".contains(words), "\(error)")
            }
        }
        try cluster.refresh()
        XCTAssertEqual(cluster.metadata.topics.count, 2)
    }

    private func connection(to mock: MockTopic, timeout: Duration = MockTopic.timeout) -> Connection {
        Connection(
            address: mock.cluster.address, namespace: Namespace("pool")!, timeout: timeout,
            logger: Logger(format: .text) { _ in })
    }
}
