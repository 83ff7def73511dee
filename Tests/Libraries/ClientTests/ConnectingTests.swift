import AttestmillClient
import Foundation
import MillKafka
import Synchronization
import XCTest

final class ConnectingTests: XCTestCase {
    func testEachMistakeInTheConfigurationIsNamed() async throws {
        let pool = try Pool()
        let mistakes: [(cause: String, make: (inout AttestmillConfiguration) -> Void)] = [
            ("no topic staging.jobs", { $0.namespace = "staging" }),
            ("'my pool'", { $0.namespace = "my pool" }),
            ("no topic attestmill.replies.pod", { $0.replyTopic = "attestmill.replies.pod" }),
            ("start with attestmill.replies", { $0.replyTopic = "attestmill.verdicts" }),
            ("0 to 2, and no 3", { $0.replyPartition = 3 }),
            ("and no \(Int.min)", { $0.replyPartition = .min }),
            ("sasl.pasword", { $0.kafkaSettings["sasl.pasword"] = "secret" }),
        ]
        for mistake in mistakes {
            await assertThrows(.configuration, naming: mistake.cause) { try await pool.client(mistake.make) }
        }
    }

    func testAnAbsentBrokerIsNamedOrWaitedForOrGivenUpOn() async throws {
        let pool = try Pool()
        pool.cluster.goDown()
        await assertThrows(.unavailable, naming: pool.cluster.address) {
            try await pool.client { $0.connectTimeout = .seconds(1) }
        }
        let patient = Task { try await pool.client() }
        await assertCancels(Task { try await pool.client { $0.connectTimeout = .seconds(3) } })
        pool.cluster.comeUp()
        try await patient.value.send(.sample(0))
    }

    func testAFailingTokenProviderIsTheCauseAndIsLoggedAsAnError() async throws {
        struct TokenUnavailable: Error {}
        let pool = try Pool()
        let levels = Mutex<Set<AttestmillConfiguration.LogLevel>>([])
        let error = await assertThrows(.unavailable, naming: "TokenUnavailable") {
            try await pool.client {
                $0.kafkaSettings = ["security.protocol": "sasl_plaintext", "sasl.mechanism": "OAUTHBEARER"]
                $0.tokenProvider = {
                    await Task.yield()
                    throw TokenUnavailable()
                }
                $0.logHandler = { level, line in
                    if line.contains("TokenUnavailable") { levels.withLock { _ = $0.insert(level) } }
                }
                $0.connectTimeout = .seconds(1)
            }
        }
        XCTAssert(error?.cause is TokenUnavailable)
        XCTAssertEqual(levels.withLock { $0 }, [.error])
    }

    func testAnErrorOfLibrdkafkaIsTheCause() async throws {
        let pool = try Pool()
        let error = await assertThrows(.configuration, naming: "linger") {
            try await pool.client { $0.kafkaSettings["linger"] = "1" }
        }
        let invalidArgument: Int32 = -186
        XCTAssertEqual((error?.cause as? AttestmillError.KafkaFailure)?.code, invalidArgument)
    }

    func testNoThreadOutlivesAClientOrAStream() async throws {
        func threads() throws -> Int {
            try FileManager.default.contentsOfDirectory(atPath: "/proc/self/task").count { task in
                (try? String(contentsOfFile: "/proc/self/task/\(task)/comm", encoding: .utf8)) == "attestmill\n"
            }
        }
        let pool = try Pool()
        do {
            let client = try await pool.client()
            var stream = try await client.verdictStream().makeAsyncIterator()
            try await pool.publish([0], in: 0)
            _ = try await stream.next()
            try await eventually { try threads() == 2 }
            withExtendedLifetime((client, stream)) {}
        }
        try await eventually { try threads() == 0 }
    }
}
