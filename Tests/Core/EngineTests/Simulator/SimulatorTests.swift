import Glibc
import XCTest

/// `scripts/simulate` runs this with other seeds, or for longer.
final class SimulatorTests: XCTestCase {
    #if DEBUG
        private static let schedulesDefault: UInt64 = 200
    #else
        private static let schedulesDefault: UInt64 = 5000
    #endif
    /// Signing a workload's jobs costs more than a schedule does.
    private static let schedulesInWorkload: UInt64 = 20

    func testEveryScheduleAgreesWithOneUninterruptedRun() throws {
        let (first, count) = (
            Self.number("SIMULATOR_SEED") ?? 0, Self.number("SIMULATOR_SCHEDULES") ?? Self.schedulesDefault
        )
        say("simulating \(count) schedules from seed \(first)")
        CrashSeedReporter.install()
        defer { CrashSeedReporter.remove() }
        var workload = Workload(seed: first / Self.schedulesInWorkload)
        for seed in first..<first + count {
            let advice = "seed \(seed) failed; 'scripts/simulate --seed \(seed)' repeats it step by step"
            CrashSeedReporter.message = advice + "\n"
            if seed % Self.schedulesInWorkload == 0 { workload = Workload(seed: seed / Self.schedulesInWorkload) }
            do {
                try Schedule(seed: seed, workload: workload, isTraced: count == 1).run()
            } catch {
                return XCTFail("\(advice): \(error)")
            }
            if (seed + 1 - first) % 10_000 == 0 { say("\(seed + 1 - first) schedules have passed") }
        }
    }

    /// Or the simulator could pass by never trying what matters.
    func testTheWorkloadsChangeStateWithEveryTypeOfJob() {
        let decisions = (0..<40).flatMap { Workload(seed: $0).histories.flatMap(\.entries) }.map(\.decision)
        let changing = decisions.compactMap { $0?.key != nil || $0?.policy != nil ? $0?.verdict.envelope.type : nil }
        XCTAssertEqual(
            Set(changing),
            [.assertion, .attestation, .challenge, .erase, .import, .policy, .receipt, .reinstate, .revoke])
        let reasons = Set(decisions.compactMap { $0?.verdict.rejection?.reason })
        XCTAssertEqual(
            Set([.counterReplayed, .duplicateJob, .keyRevoked, .misrouted, .noPolicy, .challengeUnknown, .stalePolicy])
                .subtracting(reasons), [])
        XCTAssertTrue(decisions.contains { $0?.verdict.challenge == .consumed })
        XCTAssertTrue(decisions.contains { $0 == nil }, "no policy asks for unknown rules")
    }

    func testTheWorkloadsRiseToRules2AndUseThem() {
        let histories = (0..<40).flatMap { Workload(seed: $0).histories }.map { $0.entries.compactMap(\.decision) }
        let risesWithKeysInUse = histories.count { decisions in
            let uses = decisions.map(\.verdict).filter { $0.previousCounter != nil }
            return uses.contains { $0.usesThisHour == nil } && uses.contains { $0.usesThisHour != nil }
        }
        XCTAssertGreaterThan(risesWithKeysInUse, 1)
        let verdicts = histories.joined().map(\.verdict)
        let reasons = Set(verdicts.compactMap(\.rejection?.reason))
        XCTAssertEqual(Set([.rateLimited, .subjectMismatch, .challengeMismatch]).subtracting(reasons), [])
        XCTAssertTrue(verdicts.contains { $0.challenge == .vouched })
    }

    private static func number(_ name: String) -> UInt64? { getenv(name).flatMap { UInt64(String(cString: $0)) } }

    private func say(_ line: String) {
        print(line)
        fflush(nil)
    }
}

/// Names the seed when one of the engine's own assertions ends the process.
private enum CrashSeedReporter {
    nonisolated(unsafe) static var message = ""
    nonisolated(unsafe) private static var previous = sigaction()
    #if arch(x86_64)
        private static let trap = SIGILL
    #else
        private static let trap = SIGTRAP
    #endif

    static func install() {
        sigaction(trap, nil, &previous)
        signal(trap) { _ in
            CrashSeedReporter.message.withUTF8 { _ = write(STDERR_FILENO, $0.baseAddress, $0.count) }
            // The instruction traps again, for whoever handled that before.
            CrashSeedReporter.remove()
        }
    }

    static func remove() { sigaction(trap, &previous, nil) }
}
