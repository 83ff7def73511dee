import MillKafka

/// A circuit breaker for one route. While the host fails or refuses the key, only occasional trial calls go through.
package struct Breaker {
    /// Fewer in a row can be one bad server behind a balancer, and each call backs off by itself anyway.
    private static let failuresToPause = 5
    /// Until a host has answered, one call tries it this often.
    private static let trialInterval = Duration.seconds(1)
    private static let troubleBackoff = Backoff(first: .milliseconds(500), longest: .seconds(10))
    /// A wrong key stays wrong until someone acts, but a new one takes Apple a while to learn.
    private static let refusalBackoff = Backoff(first: .seconds(1), longest: .seconds(300))

    private(set) var pausedUntil: Moment
    package private(set) var isRefusingCredentials = false
    /// Nil while the host is known to answer.
    private var nextTrial: Moment?
    private var failuresInARow = 0
    private var pausesInARow = 0

    /// It starts half-open, so that a wrong key causes one refusal and not a burst of them.
    package init(at now: Moment) {
        pausedUntil = now
        nextTrial = now
    }

    var isAnswering: Bool { nextTrial == nil }

    package func allowsCall(at now: Moment) -> Bool { now >= max(pausedUntil, nextTrial ?? now) }

    package mutating func callStarted(at now: Moment) {
        if nextTrial != nil { nextTrial = now + Self.trialInterval }
    }

    package mutating func record(_ reply: AppleReply, at now: Moment) {
        switch reply {
        case .answered:
            // An answer to a call from before the pause proves nothing about now.
            guard now >= pausedUntil else { return }
            nextTrial = nil
            failuresInARow = 0
            pausesInARow = 0
            isRefusingCredentials = false
        case .credentialsRefused:
            isRefusingCredentials = true
            pause(Self.refusalBackoff, at: now)
        case .busy(_, let retryAfter):
            pause(Self.troubleBackoff, at: now)
            pausedUntil = max(pausedUntil, now + (retryAfter ?? .zero))
        case .failed:
            failuresInARow += 1
            if failuresInARow >= Self.failuresToPause { pause(Self.troubleBackoff, at: now) }
        }
    }

    /// The calls of one burst fail together, and count as one.
    private mutating func pause(_ backoff: Backoff, at now: Moment) {
        guard now >= pausedUntil else { return }
        pausesInARow += 1
        pausedUntil = now + backoff.wait(afterFailures: pausesInARow)
        nextTrial = pausedUntil
    }
}
