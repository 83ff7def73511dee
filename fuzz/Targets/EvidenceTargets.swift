import MillAudit
import MillCrypto
import MillEncoding
import MillEngine
import MillFixtures
import MillMessages
import MillRules
import MillSystem

extension FuzzTarget {
    static let checkpoint = FuzzTarget(name: "checkpoint") {
        [try seedEvidence.get().checkpoint, Bytes(signer.verifier.description.utf8)]
    } check: { input in
        if let note = SignedNote(parsing: input) { try require(note.bytes == input, "a note comes back") }
        // A fuzzer cannot sign, so each input is also read as a text that the signer has signed.
        _ = try? TreeHead(signer.sign(input).bytes, signedBy: signer.verifier, name: "")
        if let key = VerifierKey(String(decoding: input, as: UTF8.self)) {
            try require(VerifierKey(key.description) == key, "a verifier key comes back")
            return true
        }
        guard let head = try? TreeHead(input, signedBy: signer.verifier, name: "") else { return false }
        let signed = try TreeHead(seedEvidence.get().checkpoint, signedBy: signer.verifier, name: "")
        try require(head == signed, "only what was signed holds")
        return true
    }

    static let evidence = FuzzTarget(name: "evidence") {
        [try seedEvidence.get().json]
    } check: { input in
        guard let evidence = try? Evidence(parsing: input) else { return false }
        try require(try Evidence(parsing: evidence.json) == evidence, "it comes back")
        guard try EvidenceCheck(of: input, signedBy: signer.verifier).hasPassed else { return false }
        let seed = try seedEvidence.get()
        let signed = seed.records + seed.policyVerdicts
        try require(
            (evidence.records + evidence.policyVerdicts).allSatisfy(signed.contains), "only what was signed holds")
        return true
    }

    private static let signer = NoteSigner(name: "example.com/log", key: Ed25519PrivateKey(seed: Bytes(1...32))!)!

    /// Of a policy, an import and an assertion.
    private static let seedEvidence = Result {
        var phone = FakePhone()
        let jobs = [FakePolicy(authority: nil).job(), phone.importJob(), phone.assertion()].enumerated().map {
            LogRecord(partition: 0, offset: Int64($0), timestamp: SeedInputs.time, value: $1.json)
        }
        var verdicts: [LogRecord] = []
        let state = PartitionState(PartitionContext(namespace: .standard, topicPartitions: 1))
        Decider(.openssl).decide(jobs, in: state) { job, decision in
            verdicts.append(
                LogRecord(partition: 0, offset: job.offset, timestamp: job.timestamp, value: decision.verdict.json))
        }
        let directory = try TemporaryDirectory()
        defer { withExtendedLifetime(directory) {} }
        let archiver = try Archiver(at: directory.path, namespace: .standard, partitions: 1, signer: signer)
        for (historyTopic, records) in [(HistoryTopic.jobs, jobs), (.verdicts, verdicts)] {
            let appender = archiver.appender(to: historyTopic, in: 0)
            for record in records { try appender.append(.record(record)) }
            try appender.finish(at: Int64(records.count))
        }
        _ = try archiver.writeCheckpoint()
        var maker = try EvidenceMaker(of: Archive(at: directory.path))
        return try maker.evidence(of: phone.keyID)
    }
}
