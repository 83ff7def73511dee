import MillEncoding
import MillFixtures
import MillMessages
import MillRules
import XCTest

/// Random lives of one key under rules 2, beside a model that keeps the whole past in place of a summary.
final class KeyLifeTests: XCTestCase {
    private struct Model {
        static let usesPerHourMax = 3

        var isImported = false
        var isErased = false
        var revokedAt: Instant?
        var subject: String?
        var accepted: [(counter: UInt32, time: Instant)] = []

        var status: Verdict.KeyStatus {
            isErased ? .erased : revokedAt != nil ? .revoked : isImported ? .registered : .unknown
        }

        func uses(at time: Instant) -> Int {
            accepted.reversed().prefix { $0.time.rfc3339.prefix(13) == time.rfc3339.prefix(13) }.count
        }

        mutating func assertion(counter: UInt32, by named: String?, at time: Instant) -> String {
            guard status == .registered else { return status == .unknown ? "unknown_key" : "key_revoked" }
            guard subject == nil || subject == named else {
                return named == nil ? "subject_required" : "subject_mismatch"
            }
            guard !accepted.contains(where: { $0.counter == counter }) else { return "counter_replayed" }
            guard uses(at: time) < Self.usesPerHourMax else { return "rate_limited" }
            accepted.append((counter, time))
            subject = named
            return "accepted"
        }

        mutating func order(_ type: JobType, at time: Instant) -> String {
            switch (type, status) {
            case (.import, .revoked), (.import, .erased), (.reinstate, .erased): return "key_revoked"
            case (.inspect, .unknown): return "unknown_key"
            case (.reinstate, _) where !isImported: return "unknown_key"
            case (.import, _) where subject != nil: return "subject_required"
            case (.import, _): isImported = true
            case (.revoke, .unknown), (.revoke, .registered): revokedAt = time
            case (.reinstate, _): revokedAt = nil
            case (.erase, _): (isErased, revokedAt) = (true, nil)
            default: break
            }
            return "applied"
        }
    }

    func testEveryVerdictIsTheModels() throws {
        var seen: Set<String> = []
        for seed in UInt64(0)..<40 { seen.formUnion(try live(seed: seed)) }
        XCTAssertEqual(seen.count, 8, "\(seen)")
    }

    /// Returns the results that occurred.
    private func live(seed: UInt64) throws -> Set<String> {
        let harness = try DecideHarness(
            #""max_uses_per_hour": \#(Model.usesPerHourMax), "bind_subject": true, "counter_window": 64"#, under: .two)
        var (random, phone, model, time) = (SeededRandom(seed: seed), harness.newPhone(), Model(), noon)
        var seen: Set<String> = []
        for step in 0..<50 {
            if random.oneIn(5) { time = time + .seconds(1800 * (random.below(5) - 2)) - .milliseconds(random.below(2)) }
            let orders: [JobType] = [.import, .revoke, .reinstate, .reinstate, .inspect, step > 40 ? .erase : .inspect]
            let type = step == 1 ? .import : random.oneIn(4) ? orders[random.below(orders.count)] : .assertion
            let before = model.status
            var job = type == .import ? phone.importJob().with(["counter": 0]) : phone.job(type)
            let expected: String
            if type == .assertion {
                let (counter, subject) = (
                    UInt32(1 + random.below(64)), [nil, "bob", "ann", "ann", "ann"][random.below(5)]
                )
                job = phone.assertion(counter: counter).with(["subject": subject.map { .text($0) }])
                expected = model.assertion(counter: counter, by: subject, at: time)
            } else {
                expected = model.order(type, at: time)
            }
            let verdict = try harness.decide(job.with(["received_at": .time(time)]).json)
            let place = "seed \(seed), step \(step): \(verdict.text)"
            let reportsStatus = expected == "applied" && [.revoke, .erase, .reinstate].contains(type)
            XCTAssertEqual(verdict.result, expected, place)
            XCTAssertEqual(
                verdict.usesThisHour.map(Int.init), expected == "accepted" ? model.uses(at: time) : nil, place)
            XCTAssertEqual(verdict.previousStatus, reportsStatus ? before : nil, place)
            XCTAssertEqual(verdict.revokedAt, type == .inspect ? model.revokedAt : nil, place)
            seen.insert(expected)
        }
        return seen
    }
}
