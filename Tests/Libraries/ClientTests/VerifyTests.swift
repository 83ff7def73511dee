import AttestmillClient
import MillEncoding
import MillKafka
import MillMessages
import XCTest

final class VerifyTests: XCTestCase {
    func testEachOfManyTasksGetsItsOwnVerdictThoughAllUseOneIDAndOneReplyPartition() async throws {
        let (pool, count) = (try Pool(), 2000)
        let clients = [
            try await pool.client { $0.replyPartition = 1 }, try await pool.client { $0.replyPartition = 1 },
        ]
        // Far more than the cooperative pool has threads, and none is answered until all have been sent.
        let calls = (0..<count).map { key in
            Task { try await clients[key % 2].verify(.sample(key, id: "same"), timeout: Pool.timeout) }
        }
        for job in try await pool.jobs(count).reversed() {
            XCTAssertEqual(job.partition, Routing.partition(ofKey: job.key ?? [], among: Pool.partitions))
            try pool.reply(to: job)
        }
        for (key, call) in calls.enumerated() {
            let verdict = try await call.value
            XCTAssertEqual(
                verdict.keyID, try JSONValue(parsing: AttestmillJob.sample(key).json)["key_id"]?.string)
        }
    }

    func testAnotherSpellingOfAKeyIDGoesToTheSamePartitionUnderTheSameRecordKey() async throws {
        let pool = try Pool()
        let (client, keyID) = (try await pool.client(), Bytes(repeating: 0xFB, count: 32))
        let urlSafe = Base64.encodeURLSafe(keyID)
        try await client.send(.inspect(keyID: urlSafe))
        try await client.send(.init(json: #"{"type":"revoke","id":"r","key_id":"\#(urlSafe)"}"#.utf8))
        for job in try await pool.jobs(2) {
            XCTAssertEqual(job.key, Bytes(Base64.encode(keyID).utf8))
            XCTAssertEqual(job.partition, Routing.partition(of: KeyID(keyID)!, among: Pool.partitions))
            XCTAssertEqual(job.headers, [], "send asks for no reply")
        }
    }

    func testAJobWithNoKeyIsAnsweredToo() async throws {
        let pool = try Pool()
        let client = try await pool.client()
        async let verdict = client.verify(.inspect(keyID: "\"not\" a key"))
        let job = try await pool.jobs(1)[0]
        XCTAssertNil(job.key)
        try pool.reply(to: job) { ($0.outcome, $0.rejection) = (.invalid, Rejection(.malformedJob, "No.")) }
        let reason = try await verdict.reasonCode
        XCTAssertEqual(reason, .malformedJob)
    }

    func testAJobKeepsItsHeadersButCannotRedirectItsReply() async throws {
        let pool = try Pool(topics: ["jobs": 1, "replies-eu": 2])
        let client = try await pool.client { $0.replyTopic = "attestmill.replies-eu" }
        var job = AttestmillJob.sample(0)
        job.headers = ["traceparent": "00-ab", "kafka_replyTopic": "elsewhere", "kafka_correlationId": "mine"]
        async let verdict = client.verify(job)
        let record = try await pool.jobs(1)[0]
        XCTAssertEqual(record.header("traceparent"), Bytes("00-ab".utf8))
        try pool.reply(to: record)
        let outcome = try await verdict.outcome
        XCTAssertEqual(outcome, .accepted)
    }

    func testWhatIsNoVerdictAndWhatComesSecondArePassedOver() async throws {
        let pool = try Pool()
        let client = try await pool.client()
        for round in 0..<2 {
            async let verdict = client.verify(.sample(round))
            let job = try await pool.jobs(1)[0]
            try pool.reply(to: job, with: Bytes(#"{"outcome":"accepted""#.utf8))
            try pool.reply(to: job) { $0.outcome = .rejected }
            try pool.reply(to: job)
            let outcome = try await verdict.outcome
            XCTAssertEqual(outcome, .rejected)
        }
    }

    func testALateVerdictIsNotTakenForThatOfTheRetry() async throws {
        let pool = try Pool()
        let (client, job) = (try await pool.client(), AttestmillJob.sample(0))
        try await client.send(.sample(0))
        await assertThrows(.timedOut, naming: "Is a worker running") {
            try await client.verify(job, timeout: .seconds(2))
        }
        async let retry = client.verify(job)
        let records = try await pool.jobs(3)
        try pool.reply(to: records[1])
        try pool.reply(to: records[2]) { $0.outcome = .invalid }
        let outcome = try await retry.outcome
        XCTAssertEqual(outcome, .invalid)
    }

    func testCancellingEndsOneCallAndNoOther() async throws {
        let pool = try Pool()
        let client = try await pool.client()
        let calls = (0..<2).map { key in Task { try await client.verify(.sample(key), timeout: .seconds(Int64.max)) } }
        let jobs = try await pool.jobs(2)
        await assertCancels(calls[0])
        for job in jobs { try pool.reply(to: job) }
        let outcome = try await calls[1].value.outcome
        XCTAssertEqual(outcome, .accepted)
    }

    func testAJobThatIsTooLargeCancelledOrOverdueIsNeverSent() async throws {
        let pool = try Pool()
        let client = try await pool.client()
        await assertThrows(.jobTooLarge, naming: "262144") { try await client.verify(.sample(0, size: 200_000)) }
        await assertThrows(.unavailable, naming: "within") { try await client.verify(.sample(0), timeout: .zero) }
        await assertCancels(
            Task {
                try? await Task.sleep(for: Pool.timeout)
                return try await client.verify(.sample(0))
            })
        try await client.send(.sample(0, id: "first"))
        let first = try await pool.jobs(1)[0]
        XCTAssertEqual(ParsedJob(parsing: first.value).envelope.id, "first")
    }

    func testCallsWaitForRoomInAFullQueue() async throws {
        let pool = try Pool()
        let client = try await pool.client { $0.kafkaSettings["queue.buffering.max.messages"] = "3" }
        try await withThrowingDiscardingTaskGroup { group in
            for key in 0..<100 { group.addTask { try await client.send(.sample(key), timeout: Pool.timeout) } }
        }
        let keys = Set(try await pool.jobs(100).map(\.key))
        XCTAssertEqual(keys.count, 100)
    }

    func testItRidesOutABrokerThatGoesAway() async throws {
        let pool = try Pool()
        let client = try await pool.client()
        pool.cluster.goDown()
        await assertThrows(.unavailable, naming: "No broker answered") {
            try await client.send(.sample(0), timeout: .milliseconds(300))
        }
        async let verdict = client.verify(.sample(0), timeout: Pool.timeout)
        pool.cluster.comeUp()
        try await pool.reply(to: pool.jobs(2)[1])
        let outcome = try await verdict.outcome
        XCTAssertEqual(outcome, .accepted)
    }
}
