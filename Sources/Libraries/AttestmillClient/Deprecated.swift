import MillEncoding
import MillPortability

// The earlier API that has a successor. It keeps working.

extension AttestmillClient {
    @available(*, deprecated, renamed: "AttestmillConfiguration")
    public typealias Configuration = AttestmillConfiguration
    @available(*, deprecated, renamed: "AttestmillJob")
    public typealias Job = AttestmillJob
    @available(*, deprecated, renamed: "AttestmillSignedData")
    public typealias SignedData = AttestmillSignedData
    @available(*, deprecated, renamed: "AttestmillVerdict")
    public typealias Verdict = AttestmillVerdict
    @available(*, deprecated, renamed: "AttestmillBookmark")
    public typealias Bookmark = AttestmillBookmark

    /// Opens a stream of the verdicts of every backend in the namespace, on a connection of its own.
    @available(*, deprecated, message: "Use verdictStream(from:), whose elements carry their bookmark.")
    public func verdicts(from start: VerdictStream.Start = .now) async throws -> sending VerdictStream {
        try await VerdictStream((configuration, start), in: group)
    }

    /// A namespace's verdicts, each once. Cancelling a loop over it loses nothing: another goes on from there.
    @available(*, deprecated, message: "Use AttestmillVerdictStream.")
    public final class VerdictStream: AsyncSequence, AsyncIteratorProtocol {
        /// Where a stream begins.
        public typealias Start = AttestmillVerdictStream.Start

        private let cursor: VerdictCursor

        init(_ options: StreamOptions, in group: EventLoopGroup) async throws {
            cursor = try await VerdictCursor(options, in: group)
        }

        /// Just after the last verdict that this stream has returned.
        public var bookmark: AttestmillBookmark { cursor.bookmark }

        /// The stream itself: it can be read once.
        public func makeAsyncIterator() -> VerdictStream { self }

        /// Waits for the next verdict. Never nil: it throws once the client has been shut down.
        public func next(isolation actor: isolated (any Actor)? = #isolation) async throws -> AttestmillVerdict? {
            try await cursor.next(isolation: actor)
        }
    }
}

extension AttestmillConfiguration {
    /// ``tokenProvider``, with the expiry in seconds since 1970. It is called on a thread of librdkafka's, and may block.
    @available(*, deprecated, message: "Use tokenProvider.")
    public var oauthToken: (@Sendable () throws -> (value: String, expiresAt: Double))? {
        get {
            guard let blockingTokenProvider else { return nil }
            return {
                let token = try blockingTokenProvider()
                return (token.value, token.expirationDate.timeIntervalSince1970)
            }
        }
        set {
            tokenProvider = nil
            guard let newValue else { return }
            blockingTokenProvider = {
                let (value, expiresAt) = try newValue()
                return Token(value: value, expirationDate: Date(timeIntervalSince1970: expiresAt))
            }
        }
    }

    /// ``logHandler``, without the level.
    @available(*, deprecated, message: "Use logHandler, which gets the level too.")
    public var log: @Sendable (String) -> Void {
        get { { [logHandler] in logHandler(.info, $0) } }
        set { logHandler = { newValue($1) } }
    }
}

extension AttestmillJob {
    /// Registers a one-time challenge that expires at this many seconds since 1970.
    @available(*, deprecated, message: "Give expiresAt as a Date.")
    public static func challenge(_ challenge: some Sequence<UInt8>, keyID: String, expiresAt: Double) -> AttestmillJob {
        .challenge(challenge, keyID: keyID, expiresAt: Date(timeIntervalSince1970: expiresAt))
    }
}

extension AttestmillVerdict {
    /// The raw value of ``reasonCode``.
    @available(*, deprecated, message: "Use reasonCode.")
    public var reason: String? { reasonCode?.rawValue }

    /// The raw values of ``flagSet``.
    @available(*, deprecated, message: "Use flagSet.")
    public var flags: Set<String> { Set(flagSet.map(\.rawValue)) }

    /// The raw value of ``previousKeyStatus``.
    @available(*, deprecated, message: "Use previousKeyStatus.")
    public var previousStatus: String? { previousKeyStatus?.rawValue }

    /// ``riskMetricDate`` in seconds since 1970.
    @available(*, deprecated, message: "Use riskMetricDate.")
    public var riskMetricAt: Double? { riskMetricDate.map { Instant($0).unixTime } }

    /// ``registrationDate`` in seconds since 1970.
    @available(*, deprecated, message: "Use registrationDate.")
    public var registeredAt: Double? { registrationDate.map { Instant($0).unixTime } }

    /// ``revocationDate`` in seconds since 1970.
    @available(*, deprecated, message: "Use revocationDate.")
    public var revokedAt: Double? { revocationDate.map { Instant($0).unixTime } }
}

extension AttestmillError {
    /// The codes that release 0.1.0 had. ``Code`` describes each.
    @available(*, deprecated, message: "Use AttestmillError.Code, which can grow.")
    public enum Kind: Hashable, Sendable {
        case configuration, unavailable, timedOut, jobTooLarge, verdictsDeleted
    }

    /// The nearest to ``code``: a client that was shut down is `unavailable`, and a bad context `configuration`.
    @available(*, deprecated, message: "Use code.")
    public var kind: Kind {
        switch code {
        case .configuration, .malformedContext: .configuration
        case .timedOut: .timedOut
        case .jobTooLarge: .jobTooLarge
        case .verdictsDeleted: .verdictsDeleted
        default: .unavailable
        }
    }
}
