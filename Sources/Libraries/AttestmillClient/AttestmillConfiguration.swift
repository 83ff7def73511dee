import MillEncoding
import MillKafka
import MillMessages
import MillPortability

/// Where the pool is, and how to reach it.
public struct AttestmillConfiguration: Sendable {
    /// A bearer token for `sasl.mechanism=OAUTHBEARER`.
    public struct Token: Sendable {
        /// What the broker is sent.
        public var value: String
        /// A new one is asked for well before this time.
        public var expirationDate: Date

        /// A token as its issuer gave it.
        public init(value: String, expirationDate: Date) {
            self.value = value
            self.expirationDate = expirationDate
        }
    }

    /// How much a log line matters, from least to most.
    public enum LogLevel: Hashable, Comparable, Sendable {
        case debug, info, warning, error
    }

    /// The first brokers to ask, as `host:port`, separated by commas.
    public var bootstrapServers: String
    /// The workers' `--namespace`.
    public var namespace: String
    /// Where workers send this client's copies of its verdicts. The default is the namespace and `.replies`, and
    /// any other name must start with that. The topic must exist, and only workers should be able to write to it.
    public var replyTopic: String?
    /// The one partition of the reply topic that this client reads; by default, one picked at random. Clients
    /// may share a partition, at the cost of reading past each other's verdicts.
    public var replyPartition: Int?
    /// Further settings by librdkafka's names, such as `security.protocol` and `sasl.password`. Those that keep
    /// jobs in order and whole (`acks`, `enable.idempotence` and the like) stay as the client needs them.
    public var kafkaSettings: [String: String] = [:]
    /// Gives a token for `sasl.mechanism=OAUTHBEARER`. Each connection calls it at its start, and before each token
    /// expires.
    public var tokenProvider: (@Sendable () async throws -> Token)? {
        didSet { blockingTokenProvider = tokenProvider.map(blocking) }
    }
    /// The same, as a thread of librdkafka's calls it.
    var blockingTokenProvider: (@Sendable () throws -> Token)?
    /// How long a new client or stream waits for a broker.
    public var connectTimeout = Duration.seconds(25)
    /// Takes librdkafka's log lines, on its threads. By default they are dropped.
    public var logHandler: @Sendable (_ level: LogLevel, _ message: String) -> Void = { _, _ in }

    /// For brokers that need no authentication, until ``kafkaSettings`` says otherwise.
    public init(bootstrapServers: String, namespace: String = "attestmill") {
        self.bootstrapServers = bootstrapServers
        self.namespace = namespace
    }
}

extension AttestmillConfiguration {
    func checkedNamespace() throws(AttestmillError) -> Namespace {
        guard let checked = Namespace(namespace) else {
            throw AttestmillError(.configuration, "The namespace \(quoted(namespace)) cannot begin a topic's name.")
        }
        return checked
    }

    func client<Client>(_ make: (ClientSettings) throws(KafkaError) -> Client) throws(AttestmillError) -> Client {
        let values = kafkaSettings.sorted { $0.key < $1.key }.map { ($0.key, $0.value) }
        // A request waits for each job, so none lingers. Under load, jobs still share requests while earlier ones are
        // in flight.
        let defaults = [("linger.ms", "0")]
        var settings = ClientSettings(defaults + values + [("bootstrap.servers", bootstrapServers)]) { [logHandler] in
            logHandler(LogLevel($0.level), $0.text)
        }
        if let blockingTokenProvider {
            settings.token = {
                let token = try blockingTokenProvider()
                let expiry = Instant(token.expirationDate).milliseconds
                return OAuthToken(value: token.value, expiresAt: expiry, principal: "attestmill")
            }
        }
        do {
            return try make(settings)
        } catch {
            throw AttestmillError(.configuration, "librdkafka refuses these settings: \(error).", cause: error)
        }
    }
}

extension AttestmillConfiguration.LogLevel {
    fileprivate init(_ level: KafkaLogLine.Level) {
        self =
            switch level {
            case .debug: .debug
            case .info: .info
            case .warning: .warning
            case .error: .error
            }
    }
}
