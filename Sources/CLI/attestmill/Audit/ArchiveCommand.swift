import MillAudit
import MillCommand
import MillCrypto
import MillEncoding
import MillMessages
import MillNamespace
import MillSystem

enum ArchiveCommand {
    private static let json = Option.flag("json", help: "Print the summary as JSON")
    // ATTESTMILL_SIGN may hold the key that signs policies.
    private static let sign = Option.value(
        "sign", valueName: "KEY.pem", help: "Keep a Merkle tree, and sign its checkpoint with this Ed25519 key"
    ).withoutVariable
    private static let origin = Option.value(
        "origin", valueName: "NAME", help: "The checkpoint's origin and key name; attestmill/NAMESPACE by default")
    /// A key in PEM has 119 bytes. The rest is room for text around it.
    private static let keyFileBytesMax = 64 << 10

    static let command = Command(
        name: "archive", summary: "Copy new jobs and verdicts to files, for audits after retention",
        details: """
            Appends to compressed, hash-chained segments. It can be interrupted and run again. Run it well within the \
            topics' retention: the exit status is 1 if retention got to a record first.
            """,
        example: """
            attestmill archive -b kafka:9092 /srv/archive
            attestmill archive -b kafka:9092 /srv/archive --sign signer.pem
            """,
        options: [sign, origin, .partitionThreads, json] + Option.kafka,
        operands: [.required("DIR", help: "The archive; created if it is missing")], run: run)

    private static func run(_ arguments: Arguments) throws -> ExitStatus {
        let threads = try arguments.partitionThreads
        let connection = try Connection(arguments)
        let signer = try signer(of: arguments, for: connection.namespace)
        let history = try BrokerHistory(connection)
        let archiver = try Archiver(
            at: arguments.operands[0], namespace: history.namespace, partitions: history.partitions, signer: signer,
            threads: threads)
        let added = try archiver.copy(history, threads: threads)
        let head = try archiver.writeCheckpoint()
        let jobs = added.records[.jobs] ?? 0
        let verdicts = added.records[.verdicts] ?? 0
        let notes = added.losses.map { "Retention deleted \($0) before it was archived." }

        let output = Output()
        if arguments.has(json) {
            var json = JSONObjectWriter()
            json.add("jobs", jobs)
            json.add("verdicts", verdicts)
            json.add("bytes", added.bytes)
            json.add("archive_digest", archiver.digest.hex)
            json.add("tree_size", head?.size)
            json.add("root", base64: head?.root)
            json.add("verifier_key", signer?.verifier.description)
            json.add("notes", notes)
            try output.line(json.finish())
        } else {
            for note in notes { try output.line(note) }
            try output.line(
                "Added \(counted(jobs, "job")) and \(counted(verdicts, "verdict")), in \(counted(added.bytes, "byte"))."
            )
            try output.line("Archive digest  \(archiver.digest.hex)")
            if let head, let signer {
                try output.line("Checkpoint      \(head.shown)")
                try output.line("Verifier key    \(signer.verifier)")
            }
        }
        try output.flush()
        return notes.isEmpty ? .ok : .finding
    }

    private static func signer(of arguments: Arguments, for namespace: Namespace) throws -> NoteSigner? {
        guard let path = arguments.optionalText(sign) else {
            guard !arguments.has(origin) else { throw Failure(.usage, "--origin goes with --sign") }
            return nil
        }
        let key = try key(at: path)
        let name = arguments.optionalText(origin) ?? TreeHead.defaultOrigin(of: namespace)
        guard let signer = NoteSigner(name: name, key: key) else {
            throw Failure(
                .usage, "--origin takes a name such as example.com/log, with no space or plus, not \(quoted(name))")
        }
        guard TreeHead.origin(ExactString(name), fits: namespace) else {
            throw Failure(.usage, "--origin \(quoted(name)) would name another namespace than \(namespace)")
        }
        return signer
    }

    private static func key(at path: String) throws -> Ed25519PrivateKey {
        guard !path.contains("PRIVATE KEY") else {
            throw Failure(.usage, "--sign takes the path of the key's file, not its text")
        }
        let text = String(decoding: try readTextFile(path, limit: keyFileBytesMax), as: UTF8.self)
        guard let key = Ed25519PrivateKey(pem: text) else {
            throw Failure(
                .configuration,
                "\(printable(path)) is not an unencrypted Ed25519 private key in PKCS #8 PEM. Make one with 'openssl "
                    + "genpkey -algorithm ed25519', or decrypt one on the way in with --sign <(openssl pkey -in KEY.pem)"
            )
        }
        return key
    }
}
