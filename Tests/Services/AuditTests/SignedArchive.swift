import MillAudit
import MillCrypto
import MillEncoding
import MillMessages
import MillSystem

/// An archive in a directory of its own, and the key that signs it.
struct SignedArchive {
    static let signer = signer(seed: 1)

    let folder: TemporaryDirectory

    static func signer(named name: String = "attestmill/attestmill", seed: UInt8) -> NoteSigner {
        NoteSigner(name: name, key: Ed25519PrivateKey(seed: Bytes(repeating: seed, count: 32))!)!
    }

    /// Empty unless a history is given.
    init(of history: (any History)? = nil) throws {
        folder = try TemporaryDirectory()
        if let history { try sign(history) }
    }

    func path(_ name: String) -> String { "\(folder.path)/\(name)" }

    func archiver(for history: any History, segmentBytes: Int = Archiver.segmentBytes) throws -> Archiver {
        try Archiver(
            at: folder.path, namespace: history.namespace, partitions: history.partitions, signer: Self.signer,
            segmentBytes: segmentBytes)
    }

    /// Returns the checkpoint.
    @discardableResult
    func sign(_ history: any History, segmentBytes: Int = Archiver.segmentBytes) throws -> Bytes {
        let archiver = try archiver(for: history, segmentBytes: segmentBytes)
        _ = try archiver.copy(history)
        _ = try archiver.writeCheckpoint()
        return try read("checkpoint")
    }

    func read(_ name: String) throws -> Bytes { try readFile(path(name), limit: 1 << 20) }

    func signature(extending earlier: Bytes? = nil, after start: Snapshot? = nil) throws -> ArchiveSignature {
        try ArchiveSignature(
            of: Archive(at: folder.path), by: Self.signer.verifier, extending: earlier, after: start, threads: 2)
    }

    func audit(from start: Snapshot?, writer: SnapshotWriter? = nil) throws -> Results {
        try AuditOutcome(Archive(at: folder.path)) {
            ($0.start, $0.signature, $0.snapshotWriter) = (start, try signature(after: start), writer)
        }.results
    }

    /// Audits with the signer's key, and saves the state.
    func snapshot(to directory: String, from start: Snapshot? = nil) throws -> Snapshot {
        let writer = try SnapshotWriter(at: directory, of: Archive(at: folder.path), after: start)
        _ = try audit(from: start, writer: writer)
        _ = try writer.commit()
        return try Snapshot(at: directory)
    }

    func evidence(of keyID: KeyID) throws -> Evidence {
        var maker = try EvidenceMaker(of: Archive(at: folder.path))
        return try maker.evidence(of: keyID)
    }

    func evidence(ofRequest id: ExactString) throws -> Evidence {
        var maker = try EvidenceMaker(of: Archive(at: folder.path))
        return try maker.evidence(ofRequest: id, threads: 2)
    }
}

extension Evidence {
    /// Nil if it passes.
    var fault: String? {
        get throws { try EvidenceCheck(of: json, signedBy: SignedArchive.signer.verifier).fault }
    }

    /// Without the jobs at these offsets, and without the verdicts that answer them.
    func leavingOut(_ offsets: Int64...) -> Evidence {
        func answered(_ each: Record) -> Int64 {
            each.historyTopic == .jobs ? each.record.offset : RecordedVerdict(each.record)?.job ?? -1
        }
        var rest = self
        rest.records.removeAll { offsets.contains(answered($0)) }
        rest.policyVerdicts.removeAll { offsets.contains(answered($0)) }
        return rest
    }
}
