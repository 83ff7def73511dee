import AttestmillClient
import MillEncoding
import MillMessages
import Synchronization
import XCTest

final class DeprecatedTests: XCTestCase {
    @available(*, deprecated)
    func testAVerdictHasItsStringsAndSeconds() throws {
        var written = Verdict(partition: 3, offset: 4, time: .latest, envelope: JobEnvelope())
        (written.rejection, written.flags) = (Rejection(.badSignature, "No."), [.testRoot, .imported])
        (written.registeredAt, written.riskMetricAt) = (Instant(milliseconds: 1001), Instant(milliseconds: 2000))
        (written.revokedAt, written.previousStatus) = (Instant(milliseconds: 3000), .unknown)
        let read = try XCTUnwrap(AttestmillClient.Verdict(json: written.json))
        XCTAssertEqual([read.reason, read.previousStatus], ["bad_signature", "unknown"])
        XCTAssertEqual(read.flags, ["test_root", "imported"])
        XCTAssertEqual([read.registeredAt, read.riskMetricAt, read.revokedAt], [1.001, 2, 3])
    }

    @available(*, deprecated)
    func testAChallengeExpiresInSecondsSince1970() throws {
        let job = AttestmillClient.Job.challenge([2], keyID: "k", expiresAt: 1_800_000_000.25)
        XCTAssertEqual(try JSONValue(parsing: job.json)["expires_at"]?.string, "2027-01-15T08:00:00.250Z")
    }

    @available(*, deprecated)
    func testTheTokenAndTheLogReachTheirSuccessors() throws {
        let lines = Mutex<[String]>([])
        var configuration = AttestmillClient.Configuration(bootstrapServers: "")
        configuration.log = { line in lines.withLock { $0.append(line) } }
        configuration.logHandler(.error, "down")
        XCTAssertEqual(lines.withLock { $0 }, ["down"])
        configuration.oauthToken = { ("t", 1_800_000_000) }
        XCTAssertEqual(try configuration.oauthToken?().expiresAt, 1_800_000_000)
        configuration.tokenProvider = { .init(value: "new", expirationDate: .distantFuture) }
        XCTAssertEqual(try configuration.oauthToken?().value, "new")
        configuration.oauthToken = nil
        XCTAssertNil(configuration.tokenProvider)
    }

    @available(*, deprecated)
    func testTheStreamKeepsItsBookmarkAndOutlivesItsClient() async throws {
        let pool = try Pool()
        try await pool.publish([0, 0, 1], in: 1)
        let stream = try await pool.client().verdicts(from: .beginning)
        let first = try await stream.next()
        let client = try await pool.client()
        let resumed = try await client.verdicts(from: .bookmark(stream.bookmark))
        let second = try await resumed.next()
        XCTAssertEqual([first?.offset, second?.offset], [0, 1])
        await client.shutdown()
        do {
            XCTFail("no error, but \(String(describing: try await resumed.next()))")
        } catch let error as AttestmillError {
            XCTAssertEqual(error.kind, .unavailable)
        }
    }
}
