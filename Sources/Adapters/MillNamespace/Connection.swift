import MillKafka
import MillMessages
import MillSystem

/// One namespace on one cluster, and how to reach it. It makes clients, and holds none.
///
/// The `defaults` that a caller gives a client replace the wrapper's, and give way to the user's.
package struct Connection: Sendable {
    package let namespace: Namespace
    /// The bootstrap servers, separated by commas.
    package let address: String
    /// How long a one-shot command waits for a broker. Services wait for ever.
    package let timeout: Duration
    /// The options that aim a command at the same namespace, as a shell takes them. They hold no secret.
    package let commandOptions: String
    private var settings: ClientSettings
    private let secrets: Secrets

    /// `commandOptions` default to the address and the namespace. `token` supplies OAUTHBEARER tokens.
    package init(
        address: String, namespace: Namespace = .standard, settings values: [ClientSettings.Value] = [],
        timeout: Duration = .seconds(25), commandOptions: String? = nil, secrets: Secrets = Secrets([]),
        token: (@Sendable () throws -> OAuthToken)? = nil, logger: Logger = .standard
    ) {
        self.address = address
        self.namespace = namespace
        self.timeout = timeout
        self.commandOptions = commandOptions ?? "-b \(address) --namespace \(namespace)"
        self.secrets = secrets
        settings = ClientSettings(values + [("bootstrap.servers", address)]) { logger.log($0, without: secrets) }
        settings.token = token
    }

    /// What the user has set, under any of the setting's names.
    package func setting(_ name: String) -> String? {
        func canonical(_ name: String) -> String { Librdkafka.settings[name]?.canonicalName ?? name }
        return settings.values.last { canonical($0.name) == canonical(name) }?.value
    }

    /// For a log: librdkafka's messages can repeat a setting.
    package func withoutSecrets(_ text: String) -> String { secrets.removed(from: text.withoutTiming) }

    /// `overrides` beat the user's settings too.
    package func producer(
        defaults: [ClientSettings.Value] = [], overrides: [ClientSettings.Value] = []
    ) throws(Failure) -> Producer {
        try client(defaults, overrides: overrides) { settings throws(KafkaError) in try Producer(settings) }
    }

    package func consumer(defaults: [ClientSettings.Value] = []) throws(Failure) -> Consumer {
        try client(defaults) { settings throws(KafkaError) in try Consumer(settings) }
    }

    package func groupMember(
        group: String, topic: Namespace.Topic = .jobs, defaults: [ClientSettings.Value] = []
    ) throws(Failure) -> GroupMember {
        try client(defaults) { settings throws(KafkaError) in
            try GroupMember(settings, group: group, topic: namespace.topic(topic))
        }
    }

    package func admin() throws(Failure) -> Admin {
        try client([]) { settings throws(KafkaError) in try Admin(settings) }
    }

    /// The failure for a command whose `client` got no answer from a broker within the timeout.
    package func unreachable(_ client: some KafkaClient) -> Failure {
        let cause = client.lastConnectionError.map { ": \(secrets.removed(from: $0.withoutTiming))" } ?? ""
        return Failure(
            .unavailable,
            cause: "no broker at \(address) answered within \(Int(timeout.inSeconds.rounded(.up))) s\(cause)",
            remedy: "Check the address, that the broker runs, and security.protocol and the login")
    }

    func authenticationFailure(_ error: KafkaError) -> Failure {
        Failure(
            .configuration,
            "the broker refuses the login: \(secrets.removed(from: error.description.withoutTiming)). "
                + "Check sasl.mechanism, and the user name and password or the token")
    }

    /// The failure for a command that got a Kafka error. `action` completes "cannot …" in the message.
    package func failure(to action: String, _ error: KafkaError, of client: some KafkaClient) -> Failure {
        let message = "cannot \(action): \(secrets.removed(from: error.description))"
        return switch error.kind {
        case .unreachable: unreachable(client)
        case .authenticationFailed: authenticationFailure(error)
        case .notAuthorized: Failure(.configuration, "\(message). Grant this user that right")
        case .unknownTopicOrPartition:
            Failure(.configuration, "\(message). Check --namespace, or run 'attestmill init'")
        case .configuration, .topicExists, .recordTooLarge, .fenced: Failure(.configuration, message)
        case .unsupported, .producerFailed, .other: Failure(.unavailable, message)
        }
    }

    private func client<Client>(
        _ defaults: [ClientSettings.Value], overrides: [ClientSettings.Value] = [],
        _ make: (ClientSettings) throws(KafkaError) -> Client
    ) throws(Failure) -> Client {
        var settings = settings
        settings.values = defaults.filter { Librdkafka.settings[$0.name] != nil } + settings.values + overrides
        do {
            return try make(settings)
        } catch {
            let refusal = "librdkafka refuses these settings: \(secrets.removed(from: "\(error)"))"
            let remedy = LegacyKeyStore.remedy(for: error, path: setting("ssl.keystore.location"))
            throw Failure(.configuration, cause: refusal, remedy: remedy)
        }
    }
}

extension Logger {
    fileprivate func log(_ line: KafkaLogLine, without secrets: Secrets) {
        // The client tries again by itself, so nothing that it logs is yet an error of ours.
        let level: Level = line.level == .warning || line.level == .error ? .warning : .info
        let event = line.level == .debug ? "librdkafka debug \(line.facility)" : "librdkafka"
        let text = secrets.removed(from: line.text.withoutTiming)
        let remedy = Resource(lackingIn: text).map { ". \($0.remedy)" } ?? ""
        log(level, event, ["facility": line.facility, "text": text + remedy])
    }
}

extension String {
    /// Without librdkafka's "(after 3ms in state CONNECT)", which makes each repeat of a failure look new.
    fileprivate var withoutTiming: String { firstRange(of: " (after ").map { String(self[..<$0.lowerBound]) } ?? self }
}
