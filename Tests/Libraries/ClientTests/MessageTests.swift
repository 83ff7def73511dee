import AttestmillClient
import MillEncoding
import MillMessages
import XCTest

final class MessageTests: XCTestCase {
    private let keyID = Base64.encode(Bytes(repeating: 7, count: 32))
    private let date = Date(timeIntervalSince1970: 1_800_000_000.25)

    func testEachShorthandIsTheJobThatItNames() throws {
        let key = #""key_id":"\#(keyID)""#
        let jobs: [(job: AttestmillJob, type: JobType, members: String)] = [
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
                .challenge([2], keyID: keyID, expiresAt: date), .challenge,
                #"\#(key),"challenge":"Ag==","expires_at":"2027-01-15T08:00:00.250Z""#
            ),
            (.inspect(keyID: keyID), .inspect, key), (.revoke(keyID: keyID), .revoke, key),
            (.erase(keyID: keyID), .erase, key), (.reinstate(keyID: keyID), .reinstate, key),
            (
                .receipt([4], keyID: keyID).received(at: date), .receipt,
                #"\#(key),"receipt":"BA==","received_at":"2027-01-15T08:00:00.250Z""#
            ),
            (
                .importKey(
                    [5], keyID: keyID, appID: "A.b", environment: .development, counter: 7, subject: "c", receipt: [4],
                    flags: [.testRoot], lastUsedAt: date), .import,
                #"\#(key),"public_key":"BQ==","app_id":"A.b","environment":"development","counter":7,"subject":"c","#
                    + #""receipt":"BA==","flags":["test_root"],"last_used_at":"2027-01-15T08:00:00.250Z""#
            ),
            (
                try .assertion([1], keyID: keyID, over: .challenge([2])).requiring(appID: "A.b")
                    .requiring(environment: .production).withContext(json: " [1] ".utf8), .assertion,
                #"\#(key),"object":"AQ==","challenge":"Ag==","app_id":"A.b","environment":"production","context":[1]"#
            ),
            (
                .unsupported(appID: "A.b", bundleVersion: "3", osVersion: "17"), .unsupported,
                #""app_id":"A.b","bundle_version":"3","os_version":"17""#
            ),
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
        let jobs: [AttestmillJob] = [
            .assertion([1], keyID: keyID, over: .clientData([3], challenge: [])),
            .assertion([1], keyID: keyID, over: .challenge([2]), subject: ""),
        ]
        for job in jobs { XCTAssertThrowsError(try ParsedJob(parsing: job.json).job.get()) }
    }

    func testAContextCannotAddMembersToItsJob() {
        for context in [#"1,"subject":"other""#, "", "{", "1 2", "\"\(String(repeating: "x", count: 1024))\""] {
            XCTAssertThrowsError(try AttestmillJob.sample(0).withContext(json: context.utf8)) {
                XCTAssertEqual(($0 as? AttestmillError)?.code, .malformedContext)
            }
        }
    }

    func testEveryMemberOfAVerdictIsReadAsTheWorkerWroteIt() throws {
        var envelope = JobEnvelope()
        (envelope.id, envelope.type, envelope.keyID) = ("r-1", .import, KeyID(Bytes(repeating: 7, count: 32)))
        let depth = Limits.jobDepthMax - 1
        let context = Bytes((String(repeating: "[", count: depth) + String(repeating: "]", count: depth)).utf8)
        envelope.context = context[...]
        var written = Verdict(partition: 3, offset: 1 << 40, time: Instant(milliseconds: 500), envelope: envelope)
        (written.appID, written.subject, written.counter, written.riskMetric) = ("A.b", "zoë", .max, 9)
        (written.rejection, written.flags) = (Rejection(.badSignature, "No."), [.testRoot, .imported])
        (written.usesThisHour, written.status, written.previousStatus) = (4, .erased, .unknown)
        (written.registeredAt, written.riskMetricAt) = (Instant(milliseconds: 1500), Instant(milliseconds: 2000))
        (written.revokedAt, written.lastUsedAt) = (Instant(milliseconds: 3000), Instant(milliseconds: 4000))
        (written.policy, written.firstOffset, written.previousCounter) = (5, 6, 7)
        (written.environment, written.challenge, written.validationCategory) = (.development, .vouched, 2)
        (written.clientDataHash, written.publicKey) = (.given([8]), [9])
        (written.bundleVersion, written.osVersion) = ("12", "27.0")
        let unset = Mirror(reflecting: written).children.filter { "\($0.value)" == "nil" }
        XCTAssertEqual(unset.map(\.label), [], "a new member needs a property, and a line here")
        for outcome in Outcome.allCases {
            written.outcome = outcome
            XCTAssertEqual(AttestmillVerdict(json: written.json)?.outcome.rawValue, outcome.rawValue)
        }

        let read = try XCTUnwrap(AttestmillVerdict(json: written.json))
        XCTAssertEqual([read.id, read.keyID, read.appID, read.subject], ["r-1", keyID, "A.b", "zoë"])
        XCTAssertEqual([read.detail, read.bundleVersion, read.osVersion], ["No.", "12", "27.0"])
        XCTAssertEqual([read.counter, read.previousCounter, read.riskMetric, read.usesThisHour], [.max, 7, 9, 4])
        XCTAssertEqual(
            [Int64(read.partition), read.offset, read.policyRevision, read.firstOffset], [3, 1 << 40, 5, 6])
        let dates = [read.time, read.registrationDate, read.riskMetricDate, read.revocationDate, read.lastUseDate]
        XCTAssertEqual(dates.map { $0?.timeIntervalSince1970 }, [0.5, 1.5, 2, 3, 4])
        XCTAssertEqual([read.clientDataHash, read.publicKey, read.context], [[8], [9], context])
        XCTAssertEqual([read.keyStatus, read.previousKeyStatus], [.erased, .unknown])
        XCTAssertEqual(read.reasonCode, .badSignature)
        XCTAssertEqual(read.flagSet, [.testRoot, .imported])
        XCTAssertEqual(read.type, .import)
        XCTAssertEqual(read.environment, .development)
        XCTAssertEqual(read.challenge, .vouched)
        XCTAssertEqual(read.validationCategory, .testFlight)
        for length in written.json.indices { XCTAssertNil(AttestmillVerdict(json: written.json[..<length])) }
    }

    func testALaterWorkersMembersReasonsAndFlagsAreNoError() {
        let json = #"{"outcome":"rejected","reason":"new","flags":["newer"],"partition":0,"offset":0,"newest":{}}"#
        let verdict = AttestmillVerdict(json: json.utf8)
        XCTAssertEqual(verdict?.reasonCode?.rawValue, "new")
        XCTAssertEqual(verdict?.flagSet.map(\.rawValue), ["newer"])
    }
}
