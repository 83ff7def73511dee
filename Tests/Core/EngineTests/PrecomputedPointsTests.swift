import MillCrypto
import MillEncoding
import MillEngine
import MillFixtures
import MillMessages
import MillRules
import XCTest

/// Wrong points cost an honest job only time, so no comparison of verdicts would show them.
final class PrecomputedPointsTests: XCTestCase {
    /// Enough that their entries, states and points each fill more than one block of the table of keys.
    private var phones = (0..<600).map { FakePhone(seed: UInt64($0)) }
    private var nextOffset: Int64 = 0

    private func decide(_ jobs: [FakeJob], on replayer: Replayer, expecting outcome: Outcome) throws {
        let records = jobs.map { job in
            defer { nextOffset += 1 }
            return LogRecord(partition: 0, offset: nextOffset, timestamp: FakePhone.defaultTime, value: job.json)
        }
        try replayer.decide(records) { _, decision in XCTAssertEqual(decision.verdict.outcome, outcome) }
    }

    func testEachKeyKeepsItsOwnPointsAndUsesThem() throws {
        let decider = Decider(.auto)
        guard let kernel = Kernel.native.first(where: { $0.name == decider.pathName }) else {
            throw XCTSkip("this build or CPU has no kernel")
        }
        let store = MemoryStore(writesAtOnce: true)
        let replayer = try Replayer(over: store, in: .standard, topicPartitions: 1, decider: decider)
        func storedPoints() throws -> [PrecomputedPoints?] {
            try replayer.flush()
            return try phones.map { try StoredKey(XCTUnwrap(store.value(of: $0.keyID))).precomputed }
        }
        let own = kernel.precomputedPoints(for: phones.map(\.publicKey.coordinates))

        let imports = phones.indices.map { phones[$0].importJob() }
        try decide([FakePolicy(authority: nil).job()] + imports, on: replayer, expecting: .applied)
        // The first use, another from memory, and one from the store.
        for round in 1...3 {
            try decide(phones.indices.reversed().map { phones[$0].assertion() }, on: replayer, expecting: .accepted)
            XCTAssertEqual(decider.acceptedByKernel, round * phones.count)
            if round > 1 { XCTAssertEqual(try storedPoints(), own) }
        }
        try decide([phones[0].job(.erase), phones[1].job(.revoke)], on: replayer, expecting: .applied)
        XCTAssertEqual(try storedPoints(), [nil] + own[1...].map(Optional.some))
    }
}
