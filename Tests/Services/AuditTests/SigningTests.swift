import MillAudit
import MillCrypto
import MillEncoding
import MillFixtures
import MillSystem
import XCTest

final class SigningTests: XCTestCase {
    private let signer = SignedArchive.signer

    /// `HistoryBuilder.short`, and one more request.
    private var longer: HistoryBuilder {
        var (builder, phone) = (HistoryBuilder.short, FakePhone())
        builder.send(phone.assertion(counter: 9))
        builder.work()
        return builder
    }

    /// The same jobs, with a verdict that a replay still matches.
    private var rewritten: HistoryBuilder {
        var builder = longer
        builder.verdicts[0].records[2].value = builder.verdict(2) + Bytes(" ".utf8)
        return builder
    }

    private func note(_ text: String, by signer: NoteSigner = SignedArchive.signer) -> Bytes {
        signer.sign(Bytes(text.utf8)).bytes
    }

    func testOnlyAWellFormedCheckpointOfTheSignersOwnLogIsRead() throws {
        let (origin, root) = ("attestmill/attestmill", Base64.encode(Digest.zero.bytes))
        let text = "\(origin)\n7\n\(root)\n"
        func size(_ note: Bytes) -> Int64? { try? TreeHead(note, signedBy: signer.verifier, name: "").size }
        let witness = note(text, by: SignedArchive.signer(seed: 2)).dropFirst(text.utf8.count + 1)
        let forged = note("other\n").dropFirst("other\n\n".count)
        XCTAssertEqual(size(note(text)), 7)
        XCTAssertEqual(size(note(text + "an extension\n")), 7)
        XCTAssertEqual(size(note(text) + repeatElement(witness, count: 15).joined()), 7)
        XCTAssertNil(size(note(text) + forged))
        XCTAssertNil(size(note(text, by: SignedArchive.signer(seed: 2))))
        for wrong in [
            "other\n7\n\(root)\n", "\(origin)\n07\n\(root)\n", "\(origin)\n-7\n\(root)\n", "\(origin)\n7\n",
            "\(origin)\n7\n\(root.dropLast())\n", text + "\nlate\n", text + "\t\n",
        ] {
            XCTAssertNil(size(note(wrong)), wrong)
        }
        let whole = note(text)
        for place in whole.indices {
            var changed = whole
            changed[place] ^= 1
            XCTAssertNil(size(changed) ?? size(Bytes(whole[..<place])), "\(place)")
        }
    }

    func testAnEmptyArchiveIsSignedAndExtended() throws {
        let signed = try SignedArchive()
        let empty = try signed.sign(HistoryBuilder(policy: nil))
        try signed.sign(longer)
        XCTAssertEqual(try signed.signature(extending: empty).extended?.size, 0)
    }

    func testEveryEarlierCheckpointIsExtendedAndNoLaterOne() throws {
        var builder = HistoryBuilder(partitions: 3)
        var phones = builder.register(phones: 20)
        let signed = try SignedArchive()
        try archive(builder, to: signed.folder.path)
        var checkpoints: [Bytes] = []
        for _ in 0..<3 {
            builder.round(of: &phones)
            checkpoints.append(try signed.sign(builder))
        }
        for earlier in checkpoints { XCTAssertNil(try signed.signature(extending: earlier).fault) }
        XCTAssertEqual(try signed.signature().verified?.size, 2 * builder.jobCount)
        let later = try SignedArchive().sign(longer)
        XCTAssertNotNil(try SignedArchive(of: HistoryBuilder.short).signature(extending: later).fault)
    }

    func testTheTreeIsTheSameWhereverSegmentsEnd() throws {
        let (whole, split) = (try SignedArchive(), try SignedArchive())
        XCTAssertEqual(try whole.sign(longer), try split.sign(longer, segmentBytes: 1))
        XCTAssertEqual(try listDirectory(split.path("partition-0000")).count, 16)
        XCTAssertEqual(try whole.evidence(of: FakePhone().keyID), try split.evidence(of: FakePhone().keyID))
    }

    func testAnEarlierCheckpointMayEndWithinASegment() throws {
        var jobsOnly = HistoryBuilder.short
        jobsOnly.verdicts[0] = HistoryBuilder.Log()
        let earlier = try SignedArchive().sign(jobsOnly)
        XCTAssertEqual(try SignedArchive(of: longer).signature(extending: earlier).extended?.size, 7)
    }

    func testARewrittenHistoryIsNotSignedOrVerifiedUnderTheOldTree() throws {
        let (honest, doctored) = (try SignedArchive(of: longer), try SignedArchive(of: rewritten))
        XCTAssertNil(try doctored.signature().fault)
        XCTAssertNotNil(try doctored.signature(extending: honest.read("checkpoint")).fault)
        for name in ["checkpoint", "tree"] {
            try writeAtomically(honest.read(name), to: doctored.path(name))
            XCTAssertNotNil(try doctored.signature().fault, name)
            XCTAssertThrowsError(try doctored.sign(rewritten), name)
            XCTAssertThrowsError(try doctored.evidence(of: FakePhone().keyID), name)
        }
    }

    func testTheSignedRootIsComputedFromTheRecordsAndNotTakenFromTheTree() throws {
        let (honest, doctored) = (try SignedArchive(of: longer), try SignedArchive(of: rewritten))
        func segmentDigest(_ archive: SignedArchive) throws -> ByteSlice {
            try archive.read("partition-0000/verdicts-00000001.segment").suffix(32)
        }
        // So few hashes do not compress, and the segment's digest stands in the file as it is.
        let stored = try honest.read("tree").dropLast(32)
        let relabelled = Bytes(stored.replacing(try segmentDigest(honest), with: try segmentDigest(doctored)))
        XCTAssertNotEqual(relabelled[...], stored)
        try writeAtomically(relabelled + SHA256.hash(relabelled[...]).bytes, to: doctored.path("tree"))
        try writeAtomically(honest.read("checkpoint"), to: doctored.path("checkpoint"))
        XCTAssertEqual(try doctored.signature().fault?.contains("are not those that were signed"), true)
        XCTAssertThrowsError(try doctored.evidence(of: FakePhone().keyID))
    }

    func testARunThatEndsBeforeEitherOfItsLastTwoStepsIsMadeGood() throws {
        for hasWrittenTree in [false, true] {
            let signed = try SignedArchive()
            let earlier = try signed.sign(HistoryBuilder.short)
            if hasWrittenTree {
                try signed.sign(longer)
                try writeAtomically(earlier, to: signed.path("checkpoint"))
            } else {
                _ = try signed.archiver(for: longer).copy(longer)
            }
            XCTAssertEqual(try signed.signature().fault?.contains("does not cover"), true)
            XCTAssertNil(try signed.evidence(of: FakePhone().keyID).fault)
            XCTAssertThrowsError(try archive(longer, to: signed.folder.path))
            try signed.sign(longer)
            XCTAssertEqual(try signed.signature(extending: earlier).verified?.size, 16)
        }
    }

    func testTheTreeOutlivesDeletedSegments() throws {
        let (signed, snapshots) = (try SignedArchive(), try TemporaryDirectory())
        let earlier = try signed.sign(HistoryBuilder.short)
        let start = try signed.snapshot(to: snapshots.path)
        for topic in ["jobs", "verdicts"] { try removeTree(signed.path("partition-0000/\(topic)-00000001.segment")) }
        var (builder, phone) = (longer, FakePhone(seed: 7))
        builder.apply(FakePolicy(revision: 2))
        builder.send(phone.importJob(), phone.assertion())
        builder.work()
        try signed.sign(builder)

        let signature = try signed.signature(extending: earlier, after: start)
        XCTAssertEqual([signature.verified?.size, signature.deletedLeaves], [22, 14])
        let audited = try AuditOutcome(Archive(at: signed.folder.path)) {
            ($0.start, $0.signature) = (start, signature)
        }
        XCTAssertEqual(audited.counts, "passed: 4 matched")
        XCTAssertEqual(try signed.signature().unauditedLeaves, 14)
        XCTAssertNil(try signed.evidence(of: phone.keyID).fault)
        withExtendedLifetime(snapshots) {}
    }

    func testOnlyLeavesThatASignedAuditHasReplayedMayBeDeleted() throws {
        let (signed, folder) = (try SignedArchive(of: HistoryBuilder.short), try TemporaryDirectory())
        func delete(_ name: String) throws { try removeTree(signed.path("partition-0000/\(name).segment")) }
        let unsigned = try snapshot(HistoryBuilder.short, to: "\(folder.path)/unsigned")
        let skipping = try signed.snapshot(to: "\(folder.path)/skipping", from: unsigned)
        let first = try signed.snapshot(to: "\(folder.path)/first")
        var (builder, phone) = (HistoryBuilder.short, FakePhone())
        builder.send(phone.assertion(counter: 9))
        try signed.sign(builder)
        let second = try signed.snapshot(to: "\(folder.path)/second", from: first)
        try delete("jobs-00000001")
        XCTAssertEqual(
            try [unsigned, skipping, first, second].map { try signed.audit(from: $0).conclusion },
            [.incomplete, .incomplete, .passed, .passed])
        // Its one job came after the first snapshot, and was pending at the second.
        try delete("jobs-00000002")
        XCTAssertEqual(try [first, second].map { try signed.signature(after: $0).unauditedLeaves }, [1, 1])
        withExtendedLifetime(folder) {}
    }

    func testASegmentIsNotSignedAfterALaterOne() throws {
        let signed = try SignedArchive()
        for builder in [HistoryBuilder.short, longer] { try archive(builder, to: signed.folder.path) }
        let oldest = signed.path("partition-0000/jobs-00000001.segment")
        try moveFile(oldest, to: signed.path("away"))
        try signed.sign(longer)
        try moveFile(signed.path("away"), to: oldest)
        XCTAssertThrowsError(try signed.sign(longer)) { XCTAssertTrue("\($0)".contains("is older than"), "\($0)") }
    }

    func testNoRootIsReadPastTheCheckpoint() throws {
        let signed = try SignedArchive(of: HistoryBuilder.short)
        // A raw zstd frame with a heading that claims 65,536 leaves, and no roots.
        var tree = Bytes(try signed.read("tree").dropLast(32))
        tree += [0, 0, 0, 62, 0x28, 0xB5, 0x2F, 0xFD, 0x20, 53, 0xA9, 1, 0, UInt8(ascii: "J")]
        tree += Bytes(repeating: 0, count: 49)
        tree += [1, 0, 0]
        try writeAtomically(tree + SHA256.hash(tree[...]).bytes, to: signed.path("tree"))
        XCTAssertNil(try signed.signature().fault)
    }

    func testALostTreeIsNotStartedAnew() throws {
        let signed = try SignedArchive(of: HistoryBuilder.short)
        try removeTree(signed.path("tree"))
        XCTAssertThrowsError(try signed.sign(longer)) { XCTAssertEqual(($0 as? Damage)?.kind, .missing) }
        XCTAssertNotNil(try signed.signature().fault)
    }
}
