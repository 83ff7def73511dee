import MillCrypto
import MillEncoding
import MillEngine
import MillFixtures
import MillMessages
import MillRules
import XCTest

/// Every later release must read the samples of every earlier format. Add samples; never change one.
final class SampleTests: PoolTestCase {
    func testFormat1ReadsAsItWasWritten() throws {
        let read = try Self.sample("format-1").map { record in
            try record.value.map { try StateRecord(key: StateKey(record.key), value: $0) }
        }
        XCTAssertEqual(read, Self.format1 + [nil])
    }

    func testThisReleaseStillWritesFormat1() throws {
        XCTAssertEqual(stateFormat, 1)
        for (record, written) in zip(Self.format1, try Self.sample("format-1")) {
            XCTAssertEqual([record.key.bytes, record.value], [written.key, written.value])
        }
    }

    func testAWorkerGoesOnFromFormat1() throws {
        for record in try Self.sample("format-1") { broker[0].state.append(record) }
        history.append(nil, after: 99)
        broker[0].jobs.append(history.entries[0].job)
        send(phone.assertion(counter: 70), phone.assertion(counter: 69), phone.assertion(counter: 68))
        settings.clusterID = "sample"
        XCTAssertEqual(try settledWorker().status()?.keyCount, 7)
        XCTAssertEqual(broker[0].verdicts.map(\.reason), [.counterReplayed, nil, .counterReplayed])
    }

    func testFormat2ReadsAndIsWrittenAsItWas() throws {
        let sample = try Self.sample("format-2")
        XCTAssertEqual(try sample.map { try StateRecord(key: StateKey($0.key), value: $0.value ?? []) }, Self.format2)
        XCTAssertEqual(sample.map(\.value), Self.format2.map(\.value))
    }

    func testAWorkerGoesOnFromFormat2() throws {
        for record in try Self.sample("format-2") { broker[0].state.append(record) }
        history.append(nil, after: 99)
        broker[0].jobs.append(history.entries[0].job)
        let inTheSameHour: KeyValuePairs<String, FakeJob.Value?> = ["received_at": .time(Self.time(9))]
        send(phone.assertion(counter: 71).with(inTheSameHour), phone.assertion(counter: 72).with(inTheSameHour))
        settings.clusterID = "sample"
        XCTAssertEqual(try settledWorker().status()?.keyCount, 4)
        XCTAssertEqual(
            broker[0].verdicts.map { WrittenVerdict($0.json)?.members["uses_this_hour"]?.integer }, [5, nil])
        XCTAssertEqual(broker[0].verdicts.last?.reason, .rateLimited)
    }

    /// Each line is a record's key and value in hex. A tombstone has no value.
    private static func sample(_ name: String) throws -> [LogRecord] {
        let path = URL(fileURLWithPath: #filePath).appendingPathComponent("../../../../Samples/state/\(name).txt")
        let lines = try String(contentsOf: path.standardized, encoding: .utf8).split(separator: "\n")
        return lines.enumerated().map { offset, line in
            let fields = line.split(separator: " ").map { Hex.decode(String($0)) }
            return LogRecord(
                partition: 0, offset: Int64(offset), timestamp: .earliest, key: fields[0],
                value: fields.count > 1 ? fields[1] : nil)
        }
    }

    private static func digest(_ byte: UInt8) -> Digest { Digest(Bytes(repeating: byte, count: 32))! }

    private static func time(_ seconds: Int64) -> Instant { Instant(milliseconds: 1_800_000_000_000 + 1000 * seconds) }

    private static var plain: Registration {
        Registration(
            publicKey: FakePhone().publicKey, appID: ExactString(FakePhone.defaultAppID), environment: .production,
            subject: nil, origin: .apple, replayWindow: ReplayWindow(highest: 70, usedBelow: 0b10),
            registeredAt: time(1))
    }

    private static var format2: [StateRecord] {
        var (used, measured) = (plain, plain)
        (used.lastUsedAt, used.usesInHourOfLastUse) = (time(2), 4)
        (measured.receiptCreatedAt, measured.riskMetric, measured.earlierMetricAt) = (time(4), 6, time(3))
        var full = measured
        (full.lastUsedAt, full.usesInHourOfLastUse) = (time(2), 0x0102_0304)
        let lives: [(status: KeyState.Status, registration: Registration?)] = [
            (.registered, used), (.registered, measured), (.revoked, full), (.revoked, nil),
        ]
        let keys = zip(UInt8(0)..., lives).map { number, life in
            var state = KeyState(
                status: life.status, registration: life.registration,
                challenges: number == 2 ? [RegisteredChallenge(hash: digest(0xC1), expiresAt: time(5))] : [],
                lastOffset: 11 + Int64(number), lastJobDigest: digest(0xB0 + number), firstCountedOffset: Int64(number))
            state.revokedAt = life.status == .revoked ? time(6) : nil
            return StateRecord.key(number == 0 ? FakePhone().keyID : digest(number), state)
        }
        let policy = #"{"revision":3,"rules":2,"apps":[{"app_id":"ABCDE12345.com.example.app","max_uses_per_hour":5}]}"#
        var checkpoint = Checkpoint(
            offset: 100, keyCount: 4, policyRevision: 3, stateTopicEpoch: 0x1234, clusterID: "sample")
        checkpoint.lastJob = JobFingerprint(offset: 99, fingerprint: 0xE3B0_C442_98FC_1C14)
        return [.policy(PolicyRecord(revision: 3, partitions: 1, text: Bytes(policy.utf8)))] + keys + [
            .checkpoint(checkpoint)
        ]
    }

    private static var format1: [StateRecord] {
        let phone = FakePhone()
        var (full, imported, importedTestKey) = (plain, plain, plain)
        (full.environment, full.subject, full.origin) = (.development, "zoë", .testRoot(fingerprint: digest(0xF0)))
        (full.lastUsedAt, full.receiptCreatedAt, full.riskMetric, full.hasBadReceipt) = (time(2), time(3), 4, true)
        (imported.origin, importedTestKey.origin) = (.imported, .importedTestKey)
        let challenges = [
            RegisteredChallenge(hash: digest(0xC1), expiresAt: time(4), isUsed: true),
            RegisteredChallenge(hash: digest(0xC2), expiresAt: time(5)),
        ]
        let lives: [(status: KeyState.Status, registration: Registration?)] = [
            (.registered, plain), (.registered, full), (.registered, importedTestKey), (.revoked, imported),
            (.revoked, nil), (.erased, nil), (.unattested, nil), (.erased, nil),
        ]
        let keys = zip(UInt8(0)..., lives).map { number, life in
            let status = life.status
            // The last is from beyond the checkpoint.
            let offset = number == 7 ? 200 : 10 * Int64(number) + 10
            let state = KeyState(
                status: status, registration: life.registration,
                challenges: number == 1 || status == .unattested ? challenges : [],
                lastOffset: offset + 1,
                lastJobDigest: digest(0xB0 + number), firstCountedOffset: status == .unattested ? nil : offset)
            return StateRecord.key(number == 0 ? phone.keyID : digest(number), state)
        }
        let policy = #"{"revision":3,"apps":[{"app_id":"ABCDE12345.com.example.app","counter_window":4}]}"#
        var checkpoint = Checkpoint(
            offset: 100, keyCount: 6, policyRevision: 3, stateTopicEpoch: 0x1234, clusterID: "sample")
        checkpoint.lastJob = JobFingerprint(offset: 99, fingerprint: 0xE3B0_C442_98FC_1C14)
        return [.policy(PolicyRecord(revision: 3, partitions: 1, text: Bytes(policy.utf8)))] + keys + [
            .gap(Gap(offsets: 2..<5, cause: .deletedByRetention, recordedAt: time(6))),
            .gap(Gap(offsets: 150..<151, cause: .unknownRules, recordedAt: time(7))), .checkpoint(checkpoint),
        ]
    }
}
