import MillFixtures
import MillSystem

extension LocalDeployment {
    private static let requestsEachSide = 20

    /// A phone makes one request after another, and the worker is killed halfway. Returns what to tell the user.
    func failOver(under authority: TestAuthority) throws -> String {
        var phone = FakePhone(seed: 4, authority: authority)
        func wait(for job: FakeJob) throws -> Duration {
            try ContinuousClock().measure {
                try exchange([RoutedJob(job, among: partitions)], Expectation.accepted.require)
            }
        }
        func longestWaitInMilliseconds() throws -> Int {
            let waits = try (0..<Self.requestsEachSide).map { _ in try wait(for: phone.assertion()) }
            return Int(((waits.max() ?? .zero).inSeconds * 1000).rounded())
        }

        try awaitStandby()
        _ = try wait(for: phone.attestation(at: .now))
        let before = try longestWaitInMilliseconds()
        killWorker()
        let after = try longestWaitInMilliseconds()
        return """
            Another phone made \(2 * Self.requestsEachSide) requests. Halfway the worker was killed, and a standby took over.
            All were accepted. The longest wait was \(before) ms before the kill, and \(after) ms after it.
            """
    }
}
