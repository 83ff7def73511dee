import MillEncoding
import MillFront
import MillHTTP
import MillMessages
import XCTest

final class RequestTests: XCTestCase {
    private func head(_ target: String = "/attest/check", _ headers: KeyValuePairs<String, String>) -> RequestHead {
        var head = RequestHead(method: "POST", target: Bytes(target.utf8))
        for (name, value) in headers { head.add(name: Bytes(name.utf8), value: Bytes(value.utf8)) }
        return head
    }

    func testOnlyAcceptedPassesACheckAndOnlyAKnownKeyBesidesPassesARegistration() throws {
        for outcome in ["accepted", "applied", "unverified", "rejected", "invalid"] {
            for reason in Reason.allCases {
                let json =
                    #"{"partition":0,"offset":0,"app_id":"a.b","outcome":"\#(outcome)","reason":"\#(reason.rawValue)"}"#
                let verdict = try XCTUnwrap(WrittenVerdict(Bytes(json.utf8)))
                let isKnown = outcome == "rejected" && reason == .keyAlreadyRegistered
                XCTAssertEqual(
                    ProofJob.check(after: verdict, id: "1", bodyDigest: .zero).status, outcome == "accepted" ? 200 : 403
                )
                XCTAssertEqual(
                    ProofJob.registration(after: verdict).status, outcome == "accepted" || isKnown ? 200 : 403)
            }
        }
    }

    func testOnlyAWholeTokenIsAdmitted() {
        let tokens = BearerTokens([Bytes("first".utf8), Bytes("second".utf8)])
        for value in ["Bearer first", "bearer  second "] {
            XCTAssertTrue(tokens.admit(head("/", ["authorization": value])))
        }
        for value in ["", "Bearer", "Bearer ", "Bearer firs", "Bearer first1", "Bearer FIRST", "Basic first", "first"] {
            XCTAssertFalse(tokens.admit(head("/", ["Authorization": value])), value)
        }
        XCTAssertFalse(BearerTokens([]).admit(head("/", ["Authorization": "Bearer "])))
    }

    func testAPathThatGoesOnWinsOverTheForwardedHeaders() throws {
        func signed(_ target: String) throws -> String {
            let original = try head(target, ["X-Forwarded-Method": "PUT", "X-Forwarded-Uri": "/said"]).originalRequest()
            return String(
                decoding: original.clientData(challenge: [0x63], bodyDigest: .zero).dropLast(44), as: UTF8.self)
        }
        XCTAssertEqual(try signed("/attest/check/a?b"), "c\nPOST\n/a?b\n")
        XCTAssertEqual(try signed("/attest/check?/a"), "c\nPUT\n/said\n")
        XCTAssertThrowsError(try signed("/attest/check/a\nb"))
    }

    func testContentDigestNeedsExactlyOneSHA256() throws {
        let good = "sha-256=:\(Base64.encode(Digest.zero.bytes)):"
        for value in [good, "sha-512=:AA==: , \(good);p=1"] {
            XCTAssertEqual(try head("/", ["Content-Digest": value]).contentDigest(), .zero)
        }
        for value in ["", "sha-256=:", "sha-256=::", "sha-256=:AA==:", "sha-512=:AA==:", "\(good),\(good)", good + "x"]
        {
            XCTAssertThrowsError(try head("/", ["Content-Digest": value]).contentDigest(), value)
        }
        XCTAssertNil(try head("/", [:]).contentDigest())
    }
}
