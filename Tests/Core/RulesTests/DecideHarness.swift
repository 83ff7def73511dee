import MillEncoding
import MillFixtures
import MillMessages
import MillRules
import XCTest

let noon = FakePhone.defaultTime

/// The least that can stand around `decide`: one partition, with its keys in a dictionary.
final class DecideHarness {
    var partitionContext: PartitionContext
    var offset: Int64 = 0
    private(set) var keys: [KeyID: KeyState] = [:]
    private(set) var lastReceiptChange: Decision.ReceiptChange?
    private var phones: UInt64 = 0

    init(_ policy: FakePolicy?, partitions: Int32 = 1) throws {
        let inForce = try policy.map { PolicyInForce(try Policy(parsing: $0.json), partitions: partitions) }
        partitionContext = PartitionContext(namespace: .standard, topicPartitions: partitions, inForce: inForce)
    }

    convenience init(_ appSettings: String = "", under rules: Rules = .one) throws {
        try self.init(FakePolicy(rules: rules, settings: appSettings))
    }

    func decide(_ value: Bytes?, in partition: Int32 = 0) throws(UnknownRules) -> Verdict {
        let record = LogRecord(partition: partition, offset: offset, timestamp: noon, value: value)
        let job = PreparedJob(record, under: partitionContext.rules)
        let decision = try MillRules.decide(job, key: job.identity.keyID.flatMap { keys[$0] }, in: partitionContext)
        offset += 1
        if let id = job.identity.keyID, let key = decision.key { keys[id] = key }
        partitionContext.inForce = decision.policy ?? partitionContext.inForce
        lastReceiptChange = decision.receipt
        return decision.verdict
    }

    /// `result` is the reason, or the outcome where there is none.
    @discardableResult
    func expect(_ value: Bytes?, _ result: String, file: StaticString = #filePath, line: UInt = #line) throws -> Verdict
    {
        let verdict = try decide(value)
        XCTAssertEqual(verdict.result, result, verdict.text, file: file, line: line)
        return verdict
    }

    @discardableResult
    func expect(_ job: FakeJob, _ result: String, file: StaticString = #filePath, line: UInt = #line) throws -> Verdict
    {
        try expect(job.json, result, file: file, line: line)
    }

    func newPhone() -> FakePhone {
        phones += 1
        return FakePhone(seed: phones)
    }

    func attested(_ members: KeyValuePairs<String, FakeJob.Value?> = [:]) throws -> FakePhone {
        var phone = newPhone()
        try expect(phone.attestation().with(members), "accepted")
        return phone
    }

    func imported(_ members: KeyValuePairs<String, FakeJob.Value?> = [:]) throws -> FakePhone {
        var phone = newPhone()
        try expect(phone.importJob().with(members), "applied")
        return phone
    }
}

extension Verdict {
    var result: String { rejection?.reason.rawValue ?? outcome.rawValue }
    var text: String { String(decoding: json, as: UTF8.self) }
    var detail: String { rejection?.detail ?? "" }
    var flagNames: [String] { flags.map(\.rawValue).sorted() }
}

extension String {
    var bytes: Bytes { Bytes(utf8) }
}
