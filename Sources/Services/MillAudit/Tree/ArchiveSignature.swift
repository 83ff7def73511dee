import MillEncoding
import MillSystem

/// What an audit has found out about an archive's checkpoint.
package struct ArchiveSignature: Sendable {
    let signer: VerifierKey
    /// Nil unless the signer has signed it, and it matches the archive's records.
    package private(set) var verified: TreeHead?
    /// The earlier checkpoint, if its tree is the start of this one.
    package private(set) var extended: TreeHead?
    /// The leaves of deleted segments, of which only hashes are left.
    package private(set) var deletedLeaves: Int64 = 0
    /// Those of them that the earlier checkpoint does not cover.
    private(set) var newDeletedLeaves: Int64 = 0
    /// Those of them that no signed audit behind the snapshot has replayed.
    package private(set) var unauditedLeaves: Int64 = 0
    /// The segments that are still there, by partition. Nil if a leaf is replayed neither by this audit nor by an
    /// earlier signed one.
    private var held: [Int32: [(link: Archive.Link, leaves: Range<Int64>)]]?
    /// Why it does not hold.
    package private(set) var fault: String?

    /// Hashes every record again. Only damage to a segment is thrown, as it is by a replay.
    package init(
        of archive: Archive, by signer: VerifierKey, extending earlier: Bytes? = nil, after start: Snapshot? = nil,
        threads: Int
    ) throws {
        self.signer = signer
        do {
            try check(archive, extending: earlier, after: start, threads: threads)
        } catch let failure as Failure where failure.category == .finding {
            fault = failure.message
        } catch let damage as Damage where damage.path == TreeFile.path(in: archive.directory) {
            fault = damage.description
        }
    }

    var note: String? {
        guard deletedLeaves > 0 else { return nil }
        return
            "The checkpoint also covers \(counted(deletedLeaves, "record")) in deleted segments, of which only hashes "
            + "are left. An earlier checkpoint vouches for \(grouped(deletedLeaves - newDeletedLeaves)) of them."
            + (unauditedLeaves > 0 ? " No snapshot shows a signed audit of \(grouped(unauditedLeaves)) of them." : "")
    }

    /// What a snapshot may vouch for. Nil unless the signature holds and no leaf was passed over.
    func tree(of partition: Int32, auditedUpTo position: AuditPosition) -> AuditedTree? {
        guard let verified, let held else { return nil }
        let pending = held[partition, default: []].filter {
            $0.link.offsets.upperBound > position.next(of: $0.link.location.historyTopic)
        }
        return AuditedTree(size: verified.size, root: verified.root, pending: pending.map(\.leaves))
    }

    var json: Bytes {
        var json = JSONObjectWriter()
        json.add("signer", signer.description)
        json.add("tree_size", verified?.size)
        json.add("root", base64: verified?.root)
        json.add("extends", extended?.size)
        json.add("fault", fault)
        return json.finish()
    }

    private mutating func check(
        _ archive: Archive, extending earlierCheckpoint: Bytes?, after start: Snapshot?, threads: Int
    ) throws {
        let path = TreeHead.path(in: archive.directory)
        guard fileExists(path) else { throw Failure(.finding, "the archive has no checkpoint") }
        let head = try TreeHead(readCheckpoint(at: path), signedBy: signer, name: "the archive's checkpoint")
        guard TreeHead.origin(head.origin, fits: archive.namespace) else {
            throw Failure(.finding, "the archive's checkpoint is not of the namespace \(archive.namespace)")
        }
        let segments = try archive.segmentTrees(under: head)
        try Self.compare(segments, with: archive, threads: threads)
        verified = head

        let earlier = try earlierCheckpoint.map { try TreeHead($0, signedBy: signer, name: "the earlier checkpoint") }
        if let earlier, try archive.root(ofFirst: earlier.size, in: segments) != earlier.root {
            throw Failure(
                .finding,
                "the archive does not start with the \(counted(earlier.size, "record")) of the earlier checkpoint")
        }
        extended = earlier
        try account(for: segments, of: archive, after: start)
    }

    /// Goes by leaves alone for deleted segments, since their offsets and their names in the tree are not signed.
    private mutating func account(for segments: [SegmentTree], of archive: Archive, after start: Snapshot?) throws {
        let parts = start?.index.parts ?? []
        let trees = parts.compactMap(\.tree)
        var audited: Int64 = 0
        if let tree = trees.first, trees.count == archive.partitions,
            try archive.root(ofFirst: tree.size, in: segments) == tree.root
        {
            audited = tree.size
        }
        let pending = trees.flatMap(\.pending)
        held = [:]
        for segment in segments {
            let (location, leaves) = (segment.location, segment.leaves)
            let isNew = leaves.upperBound > audited
            if let link = try archive.link(at: location) {
                held?[location.partition, default: []].append((link, leaves))
                let first = parts.dropFirst(Int(location.partition)).first?.position.next(of: location.historyTopic)
                if isNew, link.offsets.lowerBound < first ?? 0 { held = nil }
                continue
            }
            deletedLeaves += Int64(leaves.count)
            if leaves.upperBound > extended?.size ?? 0 { newDeletedLeaves += Int64(leaves.count) }
            if isNew || pending.contains(where: leaves.overlaps) { unauditedLeaves += Int64(leaves.count) }
        }
        if unauditedLeaves > 0 { held = nil }
    }

    /// Throws unless each segment that the archive holds has exactly the leaves that were signed for it.
    private static func compare(_ segments: [SegmentTree], with archive: Archive, threads: Int) throws {
        let signed = Dictionary(segments.map { ($0.location, $0) }) { first, _ in first }
        try archive.links().forEach(threads: threads) { link in
            guard let segment = signed[link.location] else {
                throw Failure(.finding, "the archive's checkpoint does not cover \(link.location.path)")
            }
            let hashes = try archive.leafHashes(of: link)
            let first = segment.leaves.lowerBound
            guard segment == SegmentTree(link.location, digest: link.digest, leafHashes: hashes, from: first) else {
                throw Failure(.finding, "the records of \(link.location.path) are not those that were signed")
            }
        }
    }
}
