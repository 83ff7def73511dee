/// The kinds of client, and the settings of each.
enum Role {
    /// Kafka's `isolation.level`.
    enum Isolation: String {
        case readCommitted = "read_committed"
        case readUncommitted = "read_uncommitted"
    }

    case producer, consumer
    case admin(Isolation)
    case groupMember(group: String)

    static let commonDefaults: [ClientSettings.Value] = [
        ("client.id", "attestmill"),
        ("socket.nagle.disable", "true"),
        ("socket.keepalive.enable", "true"),
        ("reconnect.backoff.ms", "50"),
        ("reconnect.backoff.max.ms", "1000"),
        // Brokers close idle connections as a matter of course.
        ("log.connection.close", "false"),
        ("log.thread.name", "false"),
    ]

    /// Short timeouts for broker failover. A dead machine closes no socket. Kafka has new leaders after 9 s, but with
    /// librdkafka's defaults a client waits a minute for its last request, and five for new metadata. An `Admin` has
    /// timeouts of its own.
    private static let failover: [ClientSettings.Value] = [
        ("socket.timeout.ms", "5000"),
        ("socket.connection.setup.timeout.ms", "10000"),
        ("topic.metadata.refresh.interval.ms", "3000"),
        // Otherwise three refresh intervals, after which a short outage would make it forget its topics.
        ("metadata.max.age.ms", "900000"),
    ]

    /// Those that the loaded library does not have are left out.
    var defaults: [ClientSettings.Value] {
        switch self {
        case .producer:
            Self.failover + [("linger.ms", "5"), ("queue.buffering.max.kbytes", "65536")]
        case .consumer:
            Self.failover + [
                // An answer must arrive whole within the socket's timeout, on a slow link too.
                ("fetch.max.bytes", "4194304"),
                ("fetch.wait.max.ms", "100"),
                ("fetch.error.backoff.ms", "100"),
                // A full queue stops fetching for this long. Before 2.2 it is always a second, so the queue must be
                // able to hold a second of work.
                ("fetch.queue.backoff.ms", "10"),
                ("queued.min.messages", Librdkafka.isAtLeast(2, 2) ? "100000" : "400000"),
                ("queued.max.messages.kbytes", Librdkafka.isAtLeast(2, 2) ? "65536" : "131072"),
            ]
        case .groupMember:
            Self.failover + [
                // A request to join has no short timeout, so only this finds a new coordinator in mid-rebalance.
                ("coordinator.query.interval.ms", "2000"),
                ("partition.assignment.strategy", "cooperative-sticky"),
                ("session.timeout.ms", "10000"),
                ("heartbeat.interval.ms", "1000"),
            ]
        case .admin:
            []
        }
    }

    var required: [ClientSettings.Value] {
        let consuming = [
            ("enable.auto.commit", "false"), ("enable.auto.offset.store", "false"),
            // It limits nothing that a consumer does, but `fetch.max.bytes` may not be below it.
            ("message.max.bytes", "1000"),
        ]
        return switch self {
        case .producer:
            [("enable.idempotence", "true"), ("acks", "all"), ("message.timeout.ms", "0")]
        case .consumer:
            consuming + [
                ("auto.offset.reset", "error"), ("enable.partition.eof", "true"), ("check.crcs", "true"),
                ("isolation.level", Isolation.readCommitted.rawValue),
            ]
        case .groupMember(let group):
            consuming + [("group.id", group), ("auto.offset.reset", "latest")]
        case .admin(let isolation):
            [("isolation.level", isolation.rawValue)]
        }
    }

    func takes(_ name: String) -> Bool {
        switch (self, Librdkafka.settings[name]?.audience ?? .all) {
        case (.groupMember, let audience): audience != .producers
        case (.consumer, let audience): audience != .producers && !name.hasPrefix("group.")
        case (.producer, let audience): audience != .consumers
        case (.admin, let audience): audience == .all
        }
    }
}
