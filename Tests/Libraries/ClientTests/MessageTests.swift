import AttestmillClient
import MillEncoding
import MillMessages
import XCTest

final class MessageTests: XCTestCase {
    private let keyID = Base64.encode(Bytes(repeating: 7, count: 32))

    func testEachShorthandIsTheJobThatItNames() throws {
        let key = #""key_id":"\#(keyID)""#
        let jobs: [(job: AttestmillClient.Job, type: JobType, members: String)] = [
            (
                .attestation([1], keyID: keyID, over: .challenge([2]), subject: #"a","b"#), .attestation,
                #"\#(key),"object":"AQ==","challenge":"Ag==","subject":"a\",\"b""#
            ),
            (
                .assertion([1], keyID: keyID, over: .clientData([3], challenge: [2])), .assertion,
                #"\#(key),"object":"AQ==","challenge":"Ag==","client_data":"Aw==""#
            ),
            (
                .assertion([1], keyID: keyID, over: .clientData([3])), .assertion,
                #"\#(key),"object":"AQ==","client_data":"Aw==""#
            ),
            (
                .assertion([1], keyID: keyID, over: .clientDataHash([3])), .assertion,
                #"\#(key),"object":"AQ==","client_data_hash":"Aw==""#
            ),
            (
                .assertion([1], keyID: keyID, over: .clientDataHash([3], checkedChallenge: [2])), .assertion,
                #"\#(key),"object":"AQ==","challenge":"Ag==","client_data_hash":"Aw==","challenge_checked":true"#
            ),
            (
                .challenge([2], keyID: keyID, expiresAt: 1_800_000_000.25), .challenge,
                #"\#(key),"challenge":"Ag==","expires_at":"2027-01-15T08:00:00.250Z""#
            ),
            (.inspect(keyID: keyID), .inspect, key), (.revoke(keyID: keyID), .revoke, key),
            (.erase(keyID: keyID), .erase, key), (.reinstate(keyID: keyID), .reinstate, key),
            (.unsupported(appID: "A.b", subject: "c"), .unsupported, #""app_id":"A.b","subject":"c""#),
        ]
        for (job, type, members) in jobs {
            let id = try XCTUnwrap(job.id)
            XCTAssertEqual(String(utf8: job.json[...]), #"{"type":"\#(type.rawValue)","id":"\#(id)",\#(members)}"#)
            XCTAssertNoThrow(try ParsedJob(parsing: job.json).job.get())
        }
        XCTAssertEqual(Set(jobs.map(\.job.id)).count, jobs.count)
    }

    /// A backend whose challenge or account lookup came back empty must not get a proof checked without them.
    func testAnEmptyChallengeOrSubjectIsMalformedAndNotAbsent() {
        let jobs: [AttestmillClient.Job] = [
            .assertion([1], keyID: keyID, over: .clientData([3], challenge: [])),
            .assertion([1], keyID: keyID, over: .challenge([2]), subject: ""),
        ]
        for job in jobs { XCTAssertThrowsError(try ParsedJob(parsing: job.json).job.get()) }
    }

    func testAVerdictIsReadAsTheWorkerWroteIt() throws {
        var envelope = JobEnvelope()
        (envelope.id, envelope.keyID) = ("r-1", KeyID(Bytes(repeating: 7, count: 32)))
        let depth = Limits.jobDepthMax - 1
        envelope.context = ByteSlice((String(repeating: "[", count: depth) + String(repeating: "]", count: depth)).utf8)
        var written = Verdict(partition: 3, offset: 1 << 40, time: .latest, envelope: envelope)
        (written.appID, written.subject, written.counter, written.riskMetric) = ("A.b", "zoë", .max, 9)
        (written.rejection, written.flags) = (Rejection(.badSignature, "No."), [.testRoot, .imported])
        (written.usesThisHour, written.previousStatus) = (4, .unknown)
        (written.registeredAt, written.riskMetricAt) = (Instant(milliseconds: 1500), Instant(milliseconds: 2000))
        written.revokedAt = Instant(milliseconds: 3000)
        for outcome in Outcome.allCases {
            written.outcome = outcome
            XCTAssertEqual(AttestmillClient.Verdict(json: written.json)?.outcome.rawValue, outcome.rawValue)
        }
        let read = try XCTUnwrap(AttestmillClient.Verdict(json: written.json))
        XCTAssertEqual([read.id, read.keyID, read.appID, read.subject], ["r-1", keyID, "A.b", "zoë"])
        XCTAssertEqual([read.reason, read.detail], ["bad_signature", "No."])
        XCTAssertEqual([read.counter, read.riskMetric, read.usesThisHour], [.max, 9, 4])
        XCTAssertEqual([read.registeredAt, read.riskMetricAt, read.revokedAt], [1.5, 2, 3])
        XCTAssertEqual(read.previousStatus, "unknown")
        XCTAssert((read.partition, read.offset, read.flags) == (3, 1 << 40, ["test_root", "imported"]))
        for length in written.json.indices { XCTAssertNil(AttestmillClient.Verdict(json: written.json[..<length])) }
    }

    func testALaterWorkersMembersReasonsAndFlagsAreNoError() {
        let json = #"{"outcome":"rejected","reason":"new","flags":["newer"],"partition":0,"offset":0,"newest":{}}"#
        let verdict = AttestmillClient.Verdict(json: json.utf8)
        XCTAssertEqual(verdict?.reason, "new")
        XCTAssertEqual(verdict?.flags, ["newer"])
    }
}
