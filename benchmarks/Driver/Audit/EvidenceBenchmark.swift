import MillAudit
import MillCommand
import MillCrypto
import MillEncoding
import MillFixtures
import MillMessages
import MillSystem

private let jobs = Option.value("jobs", valueName: "N", help: "The history's size", default: "300000")
private let partitions = Option.value("partitions", valueName: "N", help: "How many partitions", default: "24")
private let rounds = Option.value("rounds", valueName: "N", help: "A line is printed for each", default: "3")
private let keep = Option.value("keep", valueName: "DIR", help: "Keep the history here, or use the one that is there")

let evidenceBenchmark = Command(
    name: "evidence", summary: "What signing adds to archiving, and what evidence and an audit of one key cost",
    details: """
        The history is that of 'audit'. It is archived from another archive in place of a broker. Times are CPU-seconds \
        on one thread, and the audits use OpenSSL, as 'attestmill audit' does.
        """,
    example: "mill-benchmarks evidence --jobs 3000000", options: [jobs, partitions, rounds, keep], run: run)

private func run(_ arguments: Arguments) throws -> ExitStatus {
    let size = try arguments.integer(jobs, in: 1000...1_000_000_000)
    let partitions = try arguments.integer(partitions, in: Int32(1)...100)
    let scratch = try TemporaryDirectory(prefix: "mill-evidence")
    defer { withExtendedLifetime(scratch) {} }
    let source = try SignedHistory(jobs: size, partitions: partitions)
        .archive(at: "\(arguments.optionalText(keep) ?? scratch.path)/\(size)-in-\(partitions)")
    for _ in 0..<(try arguments.integer(rounds, in: 1...100)) {
        var line = JSONObjectWriter()
        line.add("jobs", size)
        try measureSigning(of: source, into: scratch.path + "/signed", line: &line)
        try measureOneKey(in: scratch.path + "/signed", line: &line)
        try Output.onlyLine(line.finish())
    }
    return .ok
}

private let signer = NoteSigner(name: "attestmill/attestmill", key: Ed25519PrivateKey(seed: Bytes(1...32))!)!

/// Leaves a signed archive in `directory`.
private func measureSigning(of source: Archive, into directory: String, line: inout JSONObjectWriter) throws {
    var bytes = 0
    func archive(signer: NoteSigner?) throws -> Cost {
        try Cost {
            let archiver = try Archiver(
                at: directory, namespace: source.namespace, partitions: source.partitions, signer: signer, threads: 1)
            bytes = try archiver.copy(source, threads: 1).bytes
            _ = try archiver.writeCheckpoint()
        }
    }
    try removeTree(directory)
    let unsigned = try archive(signer: nil)
    let signedLater = try archive(signer: signer)
    try removeTree(directory)
    let signed = try archive(signer: signer)
    line.add("archive_s", unsigned.cpuTime.inSeconds)
    line.add("signed_s", signed.cpuTime.inSeconds)
    line.add("time_added_percent", 100 * (signed.cpuTime / unsigned.cpuTime - 1))
    line.add("size_added_percent", 100 * Double(try File(reading: directory + "/tree").size) / Double(bytes))
    line.add("signed_mib", signed.anonymousMebibytes)
    line.add("sign_old_s", signedLater.cpuTime.inSeconds)
}

private func measureOneKey(in directory: String, line: inout JSONObjectWriter) throws {
    let keyID = FakePhone(seed: 0).keyID
    var file = Bytes()
    var id: ExactString = ""
    let byKey = try Cost {
        var maker = try EvidenceMaker(of: Archive(at: directory))
        let evidence = try maker.evidence(of: keyID)
        file = evidence.json
        id = ParsedJob(parsing: evidence.records.last { $0.historyTopic == .jobs }?.record.value).envelope.id ?? ""
    }
    if let fault = try EvidenceCheck(of: file, signedBy: signer.verifier).fault { throw Failure(.finding, fault) }
    let byID = try Cost {
        var maker = try EvidenceMaker(of: Archive(at: directory))
        _ = try maker.evidence(ofRequest: id, threads: 1)
    }
    line.add("make_key_s", byKey.cpuTime.inSeconds)
    line.add("make_id_s", byID.cpuTime.inSeconds)
    line.add("file_kib", file.count >> 10)

    func audit(_ choose: (inout Scope) -> Void) throws -> Double {
        var audit = Audit(of: try Archive(at: directory))
        audit.threads = 1
        choose(&audit.scope)
        return try Cost {
            guard try audit.run().conclusion == .passed else { throw Failure(.finding, "an audit did not pass") }
        }.cpuTime.inSeconds
    }
    let partition = Routing.partition(of: keyID, among: try Archive(at: directory).partitions)
    line.add("audit_partition_s", try audit { $0.partitions = [partition] })
    line.add("audit_key_s", try audit { $0.key = keyID })
    line.add("audit_id_in_partition_s", try audit { ($0.id, $0.partitions) = (id, [partition]) })
    line.add("audit_id_s", try audit { $0.id = id })
}
