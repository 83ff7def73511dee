import MillPortability

/// Retries a request while its error may be transient, as with a new topic or a dead leader. Throws the last error once
/// `deadline` has passed.
///
/// A request to a silent broker takes the whole of its timeout, so each try gets a short one. They grow, for a cluster
/// that is only slow.
package func retrying<Answer>(
    until deadline: Deadline, firstTimeout: Duration = .seconds(2), _ request: (Duration) throws(KafkaError) -> Answer
) throws(KafkaError) -> Answer {
    let pause = Duration.milliseconds(200)
    var timeout = firstTimeout
    while true {
        do {
            return try request(min(timeout, deadline.remaining))
        } catch {
            guard error.isRetriable, deadline.remaining > pause * 2 else { throw error }
            if error.kind == .unreachable { timeout += timeout / 4 }
            usleep(UInt32(pause.timeout) * 1000)
        }
    }
}
