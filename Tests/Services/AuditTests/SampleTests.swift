import Foundation
import MillAudit
import MillEncoding
import MillFixtures
import MillSystem
import XCTest

/// The samples were written once by the release that brought their format, and are never written again.
final class SampleTests: XCTestCase {
    private let samples = URL(filePath: #filePath).deletingLastPathComponent().appending(path: "../../Samples").path()

    func testTheArchiveOfFormat1Opens() throws {
        let audited = try AuditOutcome(Archive(at: "\(samples)/archive-1"))
        XCTAssertEqual(audited.counts, "passed: 24 matched")
        XCTAssertEqual(
            audited.results.jobsDigest.hex, "b3d25d3f0b6ffdfd20b9e3c49227d82f64f89a2d1a0c2c0611afdf964c7d0982")
    }

    func testTheSnapshotOfFormat1Opens() throws {
        let start = try Snapshot(at: "\(samples)/snapshot-1")
        let audited = try AuditOutcome(Archive(at: "\(samples)/archive-1")) { $0.start = start }
        XCTAssertEqual(audited.counts, "passed: 10 matched")
        XCTAssertEqual(
            audited.results.jobsDigest.hex, "b3d25d3f0b6ffdfd20b9e3c49227d82f64f89a2d1a0c2c0611afdf964c7d0982")
    }

    private func sample(_ name: String) throws -> Bytes { try readFile("\(samples)/\(name)", limit: 1 << 20) }

    private func sampleSigner() throws -> VerifierKey {
        try XCTUnwrap(VerifierKey(String(decoding: sample("evidence-1/verifier.key").dropLast(), as: UTF8.self)))
    }

    func testTheSignedArchiveOfFormat1OpensAndGivesTheSameRecords() throws {
        let archive = try Archive(at: "\(samples)/signed-archive-1")
        let signature = try ArchiveSignature(
            of: archive, by: sampleSigner(), extending: sample("evidence-1/earlier.checkpoint"), threads: 1)
        XCTAssertEqual([signature.verified?.size, signature.extended?.size], [26, 14])
        XCTAssertEqual(try AuditOutcome(archive).counts, "passed: 13 matched")
        var maker = try EvidenceMaker(of: archive)
        XCTAssertEqual(
            try maker.evidence(ofRequest: "r-81f3", threads: 1),
            try Evidence(parsing: sample("evidence-1/evidence.json")))
    }

    func testTheEvidenceOfFormat1PassesAndNoChangeToItShowsOtherRecords() throws {
        let (whole, signer) = (try sample("evidence-1/evidence.json"), try sampleSigner())
        XCTAssertNil(try EvidenceCheck(of: whole, signedBy: signer).fault)
        let signed = try Evidence(parsing: whole).records
        var random = SeededRandom(seed: 6)
        for _ in 0..<300 {
            var changed = whole
            changed[random.below(whole.count)] ^= 1 << random.below(8)
            guard (try? EvidenceCheck(of: changed, signedBy: signer))?.hasPassed == true else { continue }
            XCTAssertEqual(try Evidence(parsing: changed).records, signed)
        }
    }

    func testTheArchiveOfFormat1GainsATree() throws {
        let (old, signed) = (try Archive(at: "\(samples)/archive-1"), try SignedArchive())
        for name in try listDirectory("\(samples)/archive-1") {
            try FileManager.default.copyItem(atPath: "\(samples)/archive-1/\(name)", toPath: signed.path(name))
        }
        let signer = SignedArchive.signer(named: "example.com/log", seed: 1)
        let archiver = try Archiver(
            at: signed.folder.path, namespace: old.namespace, partitions: old.partitions, signer: signer)
        XCTAssertEqual(try archiver.writeCheckpoint()?.size, 49)
        let archive = try Archive(at: signed.folder.path)
        XCTAssertEqual(archive.digest, old.digest)
        XCTAssertNil(try ArchiveSignature(of: archive, by: signer.verifier, threads: 1).fault)
        withExtendedLifetime(signed) {}
    }

    func testAnyChangeToAStoredFileIsRefusedWithoutATrap() throws {
        let keys = try XCTUnwrap(listDirectory("\(samples)/snapshot-1").first)
        let files: [(StoredForm, String)] = [
            (.archiveIndex, "archive-1/archive.json"), (.segment, "archive-1/partition-0000/verdicts-00000002.segment"),
            (.snapshotIndex, "snapshot-1/snapshot.json"), (.snapshotKeys, "snapshot-1/\(keys)"),
            (.tree, "signed-archive-1/tree"),
        ]
        var random = SeededRandom(seed: 5)
        for (form, name) in files {
            let whole = try readFile("\(samples)/\(name)", limit: 1 << 20)
            XCTAssertGreaterThan(try form.read(whole), 0)
            for place in 0..<whole.count - 1 {
                var changed = whole
                // Not the bit that changes a letter's case, since hex is read in either.
                changed[place] ^= [1, 2, 4, 8, 16, 64, 128][random.below(7)]
                for bytes in [changed, Bytes(whole[..<place])] {
                    XCTAssertThrowsError(try form.read(bytes), "\(name) at \(place)") { XCTAssertTrue($0 is Damage) }
                }
            }
        }
    }
}
