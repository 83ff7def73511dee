/// For spans of time. `Instant` is for dates, and the wall clock can jump.
package typealias Moment = ContinuousClock.Instant

package enum GatewayLimits {
    /// The largest real reply is a receipt, near 5 KB in base64. A job that holds one this large is still well in size.
    static let replyBytesMax = 64 << 10
    /// Real device tokens are near 2.2 KB.
    package static let deviceTokenBytesMax = 32 << 10
    /// How long a DeviceCheck request is tried, and how long its token is presumed to be fresh.
    static let deviceCheckTimeout = Duration.seconds(30)
    /// A longer `Retry-After` is more likely a mistake than a plan, and asking again in an hour harms no one.
    static let retryAfterMax = Duration.seconds(3600)

    /// At 200 ms a call, 1,280 calls a second. With the refreshes it stays under the usual limit of 1,024 open files.
    static let deviceCheckCallsMax = 256
    /// At 200 ms a call, six times what 50 million receipts a week need.
    static let refreshCallsMax = 128
    /// Requests that are read but whose results the broker has not taken. The rest wait in Kafka, not in memory.
    static let openRequestsMax = 2048

    /// How often a loop polls while work waits for the rate limit or a pause, and how often when none does.
    static let busyTick = Duration.milliseconds(10)
    static let idleTick = Duration.milliseconds(250)
    /// How long calls in flight may take to end before a stop or a handover. Those that miss it are made again.
    static let drainTime = Duration.seconds(5)
}
