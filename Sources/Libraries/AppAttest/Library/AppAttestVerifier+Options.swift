extension AppAttestVerifier {
    /// How counters and challenges are judged. Each option has its like in a pool's policy.
    public struct Options: Hashable, Sendable {
        /// How far below the highest counter an unused one may be, from 0 to 64. Above 0, a request that was overtaken
        /// still passes, and ``AttestedKey/skippedCounters`` must be stored with the counter.
        public var counterWindow: Int
        /// The fewest bytes that a challenge may have: 1 or more.
        public var minimumChallengeLength: Int
        /// The member of JSON client data that may spell the challenge with any escapes.
        public var challengeField: String

        /// The defaults are those of a policy.
        public init(counterWindow: Int = 0, minimumChallengeLength: Int = 16, challengeField: String = "challenge") {
            self.counterWindow = counterWindow
            self.minimumChallengeLength = minimumChallengeLength
            self.challengeField = challengeField
        }

        func check() throws(AppAttestConfigurationError) {
            guard (0...Int(ReplayWindow.remembered)).contains(counterWindow) else {
                throw .init("The counter window must be from 0 to \(ReplayWindow.remembered), not \(counterWindow).")
            }
            // Anything carries an empty challenge.
            guard minimumChallengeLength >= 1 else {
                throw .init("The minimum challenge length must be 1 or more, not \(minimumChallengeLength).")
            }
        }
    }
}
