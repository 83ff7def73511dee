import MillEncoding
import MillFixtures
import MillMessages
import MillRules

/// The jobs of a simulated namespace: a few phones that do everything, so that jobs meet on the same keys.
struct Workload {
    /// Each ends with one job for every key, which is held back until the faults are over.
    let histories: [History]
    static let phonesInPartition = 4

    init(seed: UInt64) {
        var random = SeededRandom(seed: seed)
        let partitions: Int32 = random.oneIn(4) ? 2 : 1
        // Certificates cost ten times all the rest, so most workloads bring their keys by import.
        let hasCertificates = random.oneIn(10)
        histories = (0..<partitions).map { partition in
            var generator = JobGenerator(
                partition, of: partitions, hasCertificates: hasCertificates, seed: random.next())
            return generator.write()
        }
    }
}

private struct JobGenerator {
    private var random: SeededRandom
    private var history: History
    private var phones: [FakePhone]
    private var phoneOfOtherPartition: FakePhone?
    private var revision: Int64 = 0
    private var rules = Rules.one
    private var time = FakePhone.defaultTime
    private let partitions: Int32
    private let hasCertificates: Bool

    private static let everyPhone = (0..<24).map { FakePhone(seed: $0) }

    init(_ partition: Int32, of partitions: Int32, hasCertificates: Bool, seed: UInt64) {
        (self.partitions, self.hasCertificates, random) = (partitions, hasCertificates, SeededRandom(seed: seed))
        history = History(partition: partition, of: partitions)
        let isAtHome = { (phone: FakePhone) in Routing.partition(of: phone.keyID, among: partitions) == partition }
        phones = Array(Self.everyPhone.filter(isAtHome).prefix(Workload.phonesInPartition))
        phoneOfOtherPartition = Self.everyPhone.first { !isAtHome($0) }
    }

    mutating func write() -> History {
        if !random.oneIn(8) { add(policy()) }
        for _ in 0..<10 + random.below(30) {
            if random.oneIn(6) {
                addOddity()
            } else {
                let place = random.below(phones.count)
                var phone = phones[place]
                addJob(of: &phone)
                phones[place] = phone
            }
        }
        for var phone in phones { history.append(phone.job(.inspect).json) }
        return history
    }

    private mutating func addJob(of phone: inout FakePhone) {
        time = time + .seconds(random.oneIn(20) ? 3600 : 1)
        let state = history.state(of: phone.keyID)
        if state?.status == .revoked, random.oneIn(3) { return add(phone.job(.reinstate)) }
        let isNew = state?.firstCountedOffset == nil
        switch isNew && random.oneIn(2) ? 0 : random.below(28) {
        case 0, 1: addRegistration(of: &phone)
        case 2...4: addChallenge(for: &phone)
        case 5: add(phone.job(.inspect))
        case 6: add(phone.job(random.oneIn(3) ? .revoke : .erase))
        case 7: add(phone.assertion(spoiled: random.pick(AssertionDefect.allCases)))
        case 8, 9: add(phone.assertion(counter: UInt32(random.below(Int(phone.counter) + 4))))
        case 10...14 where hasCertificates: addReceipt(of: &phone)
        case 15: add(phone.job(.revoke))
        case 16: add(phone.job(.reinstate))
        case 17, 18: addAssertionOfRules2(by: &phone)
        default:
            let signed: Job.SignedData? = random.oneIn(3) ? .challenge(addChallenge(for: &phone)) : nil
            add(phone.assertion(signing: signed).with(["received_at": .time(time), "subject": subject()]))
        }
    }

    /// Mostly the same one, or a key that has taken a subject would accept little more.
    private mutating func subject() -> FakeJob.Value? { random.pick([nil, "bob", "ann", "ann", "ann"]) }

    /// Rules 1 refuse each of these.
    private mutating func addAssertionOfRules2(by phone: inout FakePhone) {
        let challenge = addChallenge(for: &phone)
        var job: FakeJob
        switch random.below(3) {
        case 0: job = phone.assertion(signing: .clientData([0] + challenge + [0], challenge: challenge))
        case 1:
            job = phone.assertion(signing: .clientDataHash(random.bytes(32), challenge: challenge))
            job["challenge_checked"] = .json("true")
        default:
            job = phone.assertion(signing: .challenge(challenge))
            job["received_at"] = .text(time.rfc3339.replacing("T", with: " "))
        }
        add(job.with(["subject": subject()]))
    }

    private mutating func addRegistration(of phone: inout FakePhone) {
        guard hasCertificates, !random.oneIn(4) else {
            return add(phone.importJob().with(["last_used_at": random.oneIn(6) ? .time(time) : nil]))
        }
        let spoil = random.oneIn(5) ? random.pick(AttestationDefect.allCases) : nil
        add(phone.attestation(signing: .challenge(addChallenge(for: &phone)), at: time, spoiled: spoil))
    }

    private mutating func addReceipt(of phone: inout FakePhone) {
        guard !random.oneIn(4) else {
            return add(phone.importJob().with(["receipt": .bytes(phone.receipt(riskMetric: nil, at: time))]))
        }
        add(phone.receiptJob(riskMetric: UInt32(random.below(8)), at: time, spoiled: random.oneIn(6) ? .forged : nil))
    }

    @discardableResult
    private mutating func addChallenge(for phone: inout FakePhone) -> Bytes {
        let challenge = phone.newChallenge()
        add(phone.challengeJob(challenge, expiresAt: random.oneIn(8) ? time - .seconds(600) : time + .seconds(600)))
        return challenge
    }

    private mutating func addOddity() {
        switch random.below(12) {
        case 0...3: add(policy())
        case 4: add(FakePolicy(revision: max(1, revision - 1), authority: nil).job(partitions: partitions))
        case 5 where random.oneIn(2):
            var future = FakePolicy(revision: revision + 1, authority: nil)
            future.more = [("rules", "99")]
            add(future.job(partitions: partitions))
        case 6: add(FakeJob(.unsupported, id: "old").with(["app_id": .text(FakePhone.defaultAppID)]))
        case 7: history.append(random.oneIn(2) ? nil : random.bytes(9))
        case 8: if let job = phoneOfOtherPartition?.job(.revoke) { add(job) }
        case 9 where rules == .two:
            add(FakePolicy(revision: revision + 1, rules: .one, authority: nil).job(partitions: partitions))
        default: history.append(history.entries.suffix(3).randomElement(using: &random)?.job.value)
        }
    }

    /// Some histories start under rules 2, some rise to them on the way, and some never do.
    private mutating func policy() -> FakeJob {
        if random.oneIn(revision == 0 ? 3 : 2) { rules = .two }
        revision += 1
        let ofRules1 = [
            "", #""counter_window": 4"#, #""challenges": "registered""#, #""counter_window": 1, "max_risk_metric": 5"#,
        ]
        let ofRules2 = [
            #""max_uses_per_hour": 1"#,
            #""max_uses_per_hour": 1, "report_only": ["rate_limited"], "bind_subject": true"#,
            #""counter_window": 4, "bind_subject": true"#,
            #""max_risk_metric": 5, "risk_metric_days": 1, "bind_subject": true"#,
        ]
        let settings = random.pick(ofRules1 + (rules == .two ? ofRules2 : []))
        return FakePolicy(
            revision: revision, rules: rules, authority: hasCertificates ? .shared : nil, settings: settings,
            allowsImport: !random.oneIn(8)
        ).job(partitions: partitions)
    }

    /// Some gaps are long enough for an unattested key to be forgotten.
    private mutating func add(_ job: FakeJob) {
        let gap =
            random.oneIn(30) ? KeyState.unattestedOffsetsMax - Int64(random.below(8)) : random.pick([0, 0, 0, 1, 2])
        history.append(job.json, after: gap)
    }
}
