import MillEncoding
import MillFixtures
import MillKeys
import MillMessages
import MillRules
import XCTest

final class ExportTests: XCTestCase {
    private let noon = FakePhone.defaultTime

    func testARoundTripReopensNoCounterAndLosesNothing() throws {
        for (seed, rules) in zip(UInt64(0)..., Rules.allCases) {
            let (old, new) = (try Pool(rules: rules), try Pool(rules: rules))
            let (phones, accepted) = try old.live(seed: seed)
            let export = try old.export()
            for job in export.jobs { XCTAssertEqual(try new.send(job).outcome, .applied, "seed \(seed)") }
            XCTAssertEqual(export.counts.receiptsLost, 0)
            XCTAssertGreaterThan(min(export.counts.registered, export.counts.revoked, export.counts.erased), 0)

            for phone in phones {
                let (before, after) = (try old.key(of: phone), try new.key(of: phone))
                XCTAssertEqual(essence(after), essence(before), "seed \(seed)")
                XCTAssertEqual(after?.revokedAt, before?.revokedAt)
                XCTAssertEqual(after?.registration?.lastUsedAt, rules == .one ? nil : before?.registration?.lastUsedAt)
            }
            XCTAssertGreaterThan(accepted.count, 50)
            for proof in accepted { XCTAssertEqual(try new.send(proof.json).outcome, .rejected, "seed \(seed)") }
            for var phone in phones {
                let proof = phone.assertion().with(["subject": old.subject(of: phone)]).json
                let (before, after) = (try old.send(proof), try new.send(proof))
                XCTAssertEqual(after.rejection?.reason, before.rejection?.reason)
                XCTAssertEqual(Set(after.flags).subtracting([.imported]), Set(before.flags).subtracting([.imported]))
            }
        }
    }

    func testAStateTooLargeToSortInMemoryIsExportedWhole() throws {
        let pool = try Pool()
        var phones = (0..<40).map { FakePhone(seed: $0) }
        for index in phones.indices { try pool.send(phones[index].importJob().json) }
        try pool.checkpoint(phones)
        let exported = try pool.export(sortBytes: 1024).jobs.compactMap { ParsedJob(parsing: $0).envelope.keyID }
        XCTAssertEqual(exported.sorted(), phones.map(\.keyID).sorted())
    }

    func testOneSubjectsKeysAreFoundByItsBytes() throws {
        let pool = try Pool()
        var phones = (0..<4).map { FakePhone(seed: $0) }
        for (index, subject) in (["caf\u{e9}", "cafe\u{301}", nil, "caf\u{e9}"] as [FakeJob.Value?]).enumerated() {
            try pool.send(phones[index].attestation().with(["subject": subject]).json)
        }
        try pool.checkpoint(phones)
        try pool.send(phones[3].job(.revoke).json)
        let export = try pool.export(subject: "caf\u{e9}")
        XCTAssertEqual(
            Set(export.jobs.map { ParsedJob(parsing: $0).envelope.keyID }), [phones[0].keyID, phones[3].keyID])
        XCTAssertEqual([export.counts.registered, export.counts.revoked, export.counts.receiptsLost], [1, 1, 0])
    }

    func testAKeyGoesWithoutAReceiptRatherThanWithAnOldOrDamagedOne() throws {
        let (old, new) = (try Pool(), try Pool())
        var phone = FakePhone()
        try old.send(phone.attestation().json)
        old.isWorking = false
        let refresh = phone.receiptJob(riskMetric: 9, at: noon + .seconds(1))
        try old.send(refresh.json)
        try old.checkpoint([phone])
        try old.keep(
            ReceiptRecord(
                keyID: phone.keyID, appID: phone.appID, environment: .production,
                receipt: refresh.bytes("receipt").dropLast(), expiresAt: .latest))
        let export = try old.export()
        XCTAssertEqual(export.counts.receiptsLost, 1)
        XCTAssertEqual(try export.jobs.map { try new.send($0).outcome }, [.applied])
        XCTAssertNil(try new.key(of: phone)?.registration?.receiptCreatedAt)
    }

    /// All of a key that an export promises to carry.
    private func essence(_ key: KeyState?) -> String {
        guard let key, let held = key.registration else { return "\(key?.status as Any)" }
        let facts: [Any?] = [
            key.status == .registered, held.publicKey, held.appID, held.environment, held.subject,
            held.replayWindow.highest,
            held.flags.filter { $0 != .imported }, held.registeredAt, held.riskMetric, held.receiptCreatedAt,
        ]
        return "\(facts)"
    }
}
