import AttestmillClient
import Foundation
import XCTest

final class StreamTests: XCTestCase {
    func testRepeatsAndWhatIsNoVerdictAreDropped() async throws {
        let pool = try Pool()
        try await pool.publish([0, 1, 3], in: 0)
        try pool.write(nil, to: "attestmill.verdicts", 0)
        try pool.write(Array("[]".utf8), to: "attestmill.verdicts", 0)
        try await pool.publish([1, 3, 4, 3, 5], in: 0)
        try await pool.publish([0, 0, 1], in: 1)
        let seen = try await pool.client().verdictStream(from: .beginning).take(7)
        XCTAssertEqual(seen, [0: [0, 1, 3, 4, 5], 1: [0, 1]])
    }

    func testNowIsWhenTheStreamWasOpenedAndNotWhenItIsFirstRead() async throws {
        let pool = try Pool()
        try await pool.publish(0..<3, in: 0)
        let stream = try await pool.client().verdictStream()
        try await pool.publish(3..<5, in: 0)
        async let first = stream.take(2)
        async let second = stream.take(2)
        let seen = try await [first, second]
        XCTAssertEqual(seen, [[0: [3, 4]], [0: [3, 4]]], "each loop begins at the stream's start")
    }

    func testABookmarkResumesInTheMiddleOfABatchAndRemembersWhatWasSeen() async throws {
        let pool = try Pool()
        let client = try await pool.client()
        try await pool.publish([0, 1, 2, 1, 2, 3, 4], in: 1)
        let third = try await client.verdictStream(from: .beginning).first { $0.verdict.offset == 2 }
        let stored = #"{"places":[{"nextRecord":0},{"lastJob":2,"nextRecord":3}],"topic":"attestmill.verdicts"}"#
        XCTAssertEqual(third?.bookmark, try bookmark(stored))
        let seen = try await client.verdictStream(from: .bookmark(bookmark(stored))).take(2)
        XCTAssertEqual(seen, [1: [3, 4]])
    }

    func testABookmarkOfAnotherTopicIsRefused() async throws {
        let pool = try Pool()
        let client = try await pool.client()
        for (topic, places) in [("other", [0, 0]), ("attestmill", [0]), ("attestmill", [0, -2])] as [(String, [Int64])]
        {
            let bookmark = AttestmillBookmark(topic: "\(topic).verdicts", nextRecords: places)
            await assertThrows(.configuration, naming: "attestmill.verdicts") {
                try await client.verdictStream(from: .bookmark(bookmark))
            }
        }
    }

    func testDeletedVerdictsAreNeverSteppedOver() async throws {
        let pool = try Pool()
        let client = try await pool.client()
        let bookmark = try await client.verdictStream().start
        try await pool.publish(0..<20, in: 0, padding: 500_000)  // Twice what the mock keeps.
        var stream = try await client.verdictStream(from: .bookmark(bookmark)).makeAsyncIterator()
        for _ in 0..<2 { await assertThrows(.verdictsDeleted, naming: "retention") { try await stream.next() } }
    }

    func testNoVerdictIsLostWhereverCancellationsFall() async throws {
        let (pool, count) = (try Pool(), Int64(150))
        let stream = try await pool.client().verdictStream()
        async let published: Void = { for offset in 0..<count { try await pool.publish([offset], in: 0) } }()
        let reader = Reader(stream)
        try await reader.read(until: 1)
        var cancellations = 0
        while await reader.offsets.count < count, cancellations < 100_000 {
            let loop = Task { try await reader.read() }
            try await Task.sleep(for: .microseconds(500))
            await assertCancels(loop)
            cancellations += 1
        }
        try await published
        let offsets = await reader.offsets
        XCTAssertEqual(offsets, Array(0..<count))
    }

    private func bookmark(_ json: String) throws -> AttestmillBookmark {
        try JSONDecoder().decode(AttestmillBookmark.self, from: Data(json.utf8))
    }
}

/// Goes on with one iterator, however often it is cancelled.
private actor Reader {
    private let stream: AttestmillVerdictStream
    private var iterator: AttestmillVerdictStream.AsyncIterator?
    private(set) var offsets: [Int64] = []

    init(_ stream: AttestmillVerdictStream) { self.stream = stream }

    func read(until count: Int = .max) async throws {
        var iterator = iterator ?? stream.makeAsyncIterator()
        defer { self.iterator = iterator }
        while offsets.count < count, let item = try await iterator.next() { offsets.append(item.verdict.offset) }
    }
}

extension AttestmillVerdictStream {
    /// The job offsets of the first verdicts, by partition.
    fileprivate func take(_ count: Int) async throws -> [Int: [Int64]] {
        try await prefix(count).reduce(into: [:]) { $0[$1.verdict.partition, default: []].append($1.verdict.offset) }
    }
}
