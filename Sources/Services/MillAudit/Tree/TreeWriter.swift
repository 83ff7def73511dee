import MillEncoding
import MillSystem
import Synchronization

/// Extends an archive's tree, and signs it. Any thread may add a segment.
///
/// Nothing changes on disk until `sign`, which replaces the tree and then the checkpoint. So after a kill the checkpoint
/// is that of the start of the tree, and the next run hashes the segments that the tree lacks.
final class TreeWriter: Sendable {
    /// The next tree file. Only the holder of the lock uses it.
    private struct Draft: @unchecked Sendable {
        let file: ChecksummedFile.Writer
        var tree = MerkleTree()

        mutating func append(_ segment: SegmentTree) throws {
            try segment.write(to: file)
            tree.append(segment)
        }
    }

    private let directory: String
    private let signer: NoteSigner
    private let draft: Mutex<Draft>

    static func isSigned(_ directory: String) -> Bool {
        fileExists(TreeHead.path(in: directory)) || fileExists(TreeFile.path(in: directory))
    }

    /// Throws unless the archive and its tree go on from its last checkpoint.
    init(extending archive: Archive, signer: NoteSigner, threads: Int) throws {
        directory = archive.directory
        self.signer = signer
        let last = try Self.lastHead(in: directory, signedBy: signer.verifier)
        let stored = Self.isSigned(directory) ? try TreeFile(in: directory) : nil
        var draft = Draft(
            file: try ChecksummedFile.Writer(.tree, header: [], draft: TreeFile.path(in: directory) + ".draft"))
        var hashed = Set<Segment.Location>()
        var order = SegmentOrder()
        var extendsLast = last.map { $0.size == 0 && $0.root == draft.tree.root } ?? true
        while let segment = try stored?.next() {
            guard try archive.continues(segment), hashed.insert(segment.location).inserted else {
                throw Self.refusal("\(segment.location.path) is not the segment that was signed", in: directory)
            }
            guard order.admit(segment.location) else {
                throw Self.refusal("its tree has \(segment.location.path) after a later segment", in: directory)
            }
            try draft.append(segment)
            if draft.tree.size == last?.size { extendsLast = draft.tree.root == last?.root }
        }
        guard extendsLast else { throw Self.refusal("its tree does not extend its checkpoint", in: directory) }
        let unsigned = try archive.links().filter { !hashed.contains($0.location) }
        for link in unsigned where !order.admit(link.location) {
            throw Failure(
                .data,
                "the archive \(printable(directory)) cannot be signed: \(link.location.path) is older than a segment "
                    + "that was signed without it. Move the segments that were put back out of the archive")
        }
        self.draft = Mutex(draft)
        try unsigned.forEach(threads: threads) { link in
            try self.add(link.location, digest: link.digest, leafHashes: archive.leafHashes(of: link))
        }
    }

    func add(_ location: Segment.Location, digest: Digest, leafHashes: [Digest]) throws {
        try draft.withLock {
            try $0.append(SegmentTree(location, digest: digest, leafHashes: leafHashes, from: $0.tree.size))
        }
    }

    /// Ends the writer's use.
    func sign() throws -> TreeHead {
        try draft.withLock { draft in
            _ = try draft.file.finish()
            try draft.file.commit(to: TreeFile.path(in: directory))
            let head = TreeHead(origin: signer.verifier.name, size: draft.tree.size, root: draft.tree.root)
            try writeAtomically(signer.sign(head.text).bytes, to: TreeHead.path(in: directory))
            return head
        }
    }

    private static func lastHead(in directory: String, signedBy key: VerifierKey) throws -> TreeHead? {
        let path = TreeHead.path(in: directory)
        guard fileExists(path) else { return nil }
        let checkpoint = try readCheckpoint(at: path)
        do {
            return try TreeHead(checkpoint, signedBy: key, name: printable(path))
        } catch {
            throw Failure(
                .configuration,
                "\(error). Give the --sign and --origin of the last run. To change either, move that file away first")
        }
    }

    private static func refusal(_ cause: String, in directory: String) -> Failure {
        Failure(
            .data,
            "the archive \(printable(directory)) cannot be signed: \(cause). Restore the whole directory from a copy")
    }
}
