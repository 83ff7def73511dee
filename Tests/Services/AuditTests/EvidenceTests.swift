import MillAudit
import MillCrypto
import MillEncoding
import MillFixtures
import MillMessages
import MillSystem
import XCTest

final class EvidenceTests: XCTestCase {
    private let keyID = FakePhone().keyID

    private func evidence(of builder: HistoryBuilder) throws -> Evidence {
        try SignedArchive(of: builder).evidence(of: keyID)
    }

    private func assertFails(_ evidence: Evidence, _ cause: String, line: UInt = #line) throws {
        let fault = try evidence.fault ?? "it has passed"
        XCTAssertTrue(fault.contains(cause), fault, line: line)
    }

    func testEachKeyOfARandomHistoryHasEvidenceOfItsOwn() throws {
        var random = SeededRandom(seed: 1)
        var builder = HistoryBuilder(partitions: 2)
        var phones = builder.register(phones: 9)
        let signed = try SignedArchive()
        for round in 0..<4 {
            if round == 2 { builder.apply(FakePolicy(revision: 2, rules: .two)) }
            for _ in 0..<random.below(700) { builder.send(random.oneIn(9) ? nil : random.bytes(9), to: 0) }
            builder.send(phones[round].job(.revoke), phones[0].job(.reinstate))
            builder.round(of: &phones)
            try signed.sign(builder)
        }
        for phone in phones {
            let evidence = try signed.evidence(of: phone.keyID)
            XCTAssertNil(try evidence.fault)
            let jobs = builder.jobs.flatMap(\.records).count {
                ParsedJob(parsing: $0.value).envelope.keyID == phone.keyID
            }
            XCTAssertEqual([evidence.records.count, evidence.policyVerdicts.count], [2 * jobs + 2, 2])
        }
    }

    func testAFileOfTinyValuesIsRefusedUnparsed() {
        let file = Bytes("{\"records\":[\(String(repeating: "0,", count: 300_000))0]}".utf8)
        XCTAssertThrowsError(try Evidence(parsing: file)) { XCTAssertTrue("\($0)".contains("too many"), "\($0)") }
    }

    func testTheOrderInTheFileCountsForNothing() throws {
        var (evidence, random) = (try evidence(of: .short), SeededRandom(seed: 2))
        evidence.records.shuffle(using: &random)
        XCTAssertNil(try evidence.fault)
    }

    func testNoSingleRecordCanBeLeftOutOrRepeated() throws {
        let whole = try evidence(of: .short)
        for place in whole.records.indices {
            var (thinned, repeated) = (whole, whole)
            thinned.records.remove(at: place)
            XCTAssertNotNil(try thinned.fault, "\(place)")
            repeated.records.append(whole.records[place])
            try assertFails(repeated, "comes twice")
        }
    }

    func testAJobThatALaterVerdictRestsOnCannotBeLeftOutWithItsVerdict() throws {
        let whole = try evidence(of: .short)
        for offset: Int64 in 0...3 { try assertFails(whole.leavingOut(offset), "disagree") }
        try assertFails(whole.leavingOut(1, 2, 3, 4, 5, 6), "no job of any key")
        // A refusal changes nothing, so only a whole audit misses it.
        XCTAssertNil(try whole.leavingOut(4).fault)
    }

    func testAnotherKeysOrPartitionsRecordsDoNotBelong() throws {
        var builder = HistoryBuilder(partitions: 2)
        let phones = builder.register(phones: 8)
        builder.work()
        let signed = try SignedArchive(of: builder)
        var causes = Set<String>()
        for other in phones.dropFirst() {
            var evidence = try signed.evidence(of: phones[0].keyID)
            evidence.records += try signed.evidence(of: other.keyID).leavingOut(0).records
            causes.insert(String(try XCTUnwrap(evidence.fault).prefix(12)))
        }
        XCTAssertEqual(causes, ["The evidence", "The job at o"])
    }

    func testARefusedPolicyCannotStandInForTheOneInForce() throws {
        var (builder, phone) = (HistoryBuilder(), FakePhone())
        builder.apply(FakePolicy(settings: #""counter_window": 8"#))
        builder.send(phone.importJob(), phone.assertion())
        builder.work()
        let whole = try evidence(of: builder)
        XCTAssertNil(try whole.fault)
        var swapped = whole.leavingOut(0)
        try assertFails(swapped, "disagree")
        swapped.policyVerdicts = []
        try assertFails(swapped, "disagree")
    }

    func testWhatTheArchiveHoldsAgainstTheKeyIsInItsEvidence() throws {
        let short = HistoryBuilder.short
        let forgeries = [
            short.verdict(4, ["rejected": "accepted"]), short.verdict(2, [#""offset":2"#: #""offset":99"#]),
            short.verdict(2, [#""partition":0"#: #""partition":5"#]),
        ]
        for forgery in forgeries {
            var builder = short
            builder.record(forgery)
            try assertFails(evidence(of: builder), "disagree")
        }
        var (builder, phone) = (short, FakePhone())
        builder.record(short.verdict(2))
        XCTAssertNil(try evidence(of: builder).fault)
        builder.send(phone.job(.revoke))
        try assertFails(evidence(of: builder), "no verdict for 1 job")
    }

    func testRecordsThatWereSignedOutOfOrderFail() throws {
        var evidence = try evidence(of: .short)
        var records = evidence.records + evidence.policyVerdicts
        records.swapAt(2, 3)
        let leaves = records.map { each in
            let (record, digest) = (each.record, Base64.encode(SHA256.hash((each.record.value ?? [])[...]).bytes))
            let leaf = Bytes(
                "\(each.historyTopic) 0 \(record.offset) \(record.timestamp.milliseconds) \(digest)\n".utf8)
            return MerkleTree.leafHash(leaf.span)
        }
        let (root, paths) = MerkleTree(leaves: leaves, proving: records.indices.map(Int64.init)).finished()
        for place in records.indices { (records[place].index, records[place].path) = (Int64(place), paths[place]) }
        let text = "attestmill/attestmill\n\(records.count)\n\(Base64.encode(root.bytes))\n"
        evidence.checkpoint = SignedArchive.signer.sign(Bytes(text.utf8)).bytes
        (evidence.records, evidence.policyVerdicts) = (records, [])
        try assertFails(evidence, "was put into the tree after")
    }

    func testAnotherNamespaceFails() throws {
        var evidence = try evidence(of: .short)
        evidence.namespace = try XCTUnwrap(Namespace("other"))
        try assertFails(evidence, "not of the namespace")
    }

    func testARequestsEvidenceEndsAtItsLastTryInTheKeysPartition() throws {
        var (builder, phone) = (HistoryBuilder(partitions: 2), FakePhone())
        let home = Routing.partition(of: keyID, among: 2)
        builder.send(phone.importJob())
        let request = phone.assertion().with(["id": "<paid>"])
        builder.send(request.json, to: 1 - home)
        builder.send(request, request, phone.job(.revoke))
        builder.send(phone.assertion().with(["id": "astray"]).json, to: 1 - home)
        builder.apply(FakePolicy(revision: 2))
        builder.work()
        let signed = try SignedArchive(of: builder)
        func page(_ id: ExactString) throws -> String {
            let check = try EvidenceCheck(
                of: signed.evidence(ofRequest: id).json, signedBy: SignedArchive.signer.verifier)
            XCTAssertNil(check.fault)
            return String(decoding: EvidenceReport(check, version: "1", writtenAt: builder.now).html, as: UTF8.self)
        }
        let paid = try page("<paid>")
        XCTAssertTrue(paid.contains("was accepted, and then invalid (duplicate_job)."))
        for absent in ["<paid>", "<td>revoke</td>", "Revision 2"] { XCTAssertFalse(paid.contains(absent), absent) }
        XCTAssertTrue(try page("astray").contains("was invalid (misrouted)."))
    }

    func testAKeyIsFoundHoweverItsJobsSpellIt() throws {
        var builder = HistoryBuilder()
        var phone = try XCTUnwrap((0...).lazy.map { FakePhone(seed: $0) }.first { $0.keyID.recordKey.contains(47) })
        let standard = Base64.encode(phone.keyID.bytes)
        let escaped = standard.utf8.map { "\\u00" + Hex.encode([$0]) }.joined()
        let spellings = [Base64.encodeURLSafe(phone.keyID.bytes), standard.replacing("/", with: "\\/"), escaped]
        builder.send(phone.importJob())
        for spelling in spellings {
            builder.send(Bytes(phone.assertion().json.replacing(standard.utf8, with: spelling.utf8)), to: 0)
        }
        builder.work()
        XCTAssertEqual(try SignedArchive(of: builder).evidence(of: phone.keyID).records.count, 9)
        XCTAssertEqual(try AuditOutcome(builder) { $0.scope.key = phone.keyID }.counts, "passed: 4 matched")
    }
}
