import MillCommand
import MillEncoding
import MillFront
import MillHTTP
import MillNamespace
import MillSystem

let frontCommands = [ServeCommand.command]

private enum ServeCommand {
    /// Every waiting request holds a connection.
    private static let timeoutsAllowed = Duration.milliseconds(1)...Duration.seconds(3600)
    /// A longer life gives a stolen, unsent proof that much longer too.
    private static let lifetimesAllowed = Duration.milliseconds(1)...Duration.seconds(86_400)

    private static let listen = Option.value(
        "listen", valueName: "HOST:PORT", help: "Take requests here, in plain HTTP", isRequired: true)
    private static let timeout = Option.value(
        "timeout", valueName: "DURATION", help: "Answer 503 after this long without a verdict", default: "2s")
    private static let tokenFile = Option.value(
        "token-file", valueName: "FILE", help: "The bearer tokens that open /v1/jobs, one a line")
    private static let challengeKey = Option.value(
        "challenge-key", valueName: "FILE", help: "Serve /attest; its secrets, one a line, of which the first signs")
    private static let challengeTTL = Option.value(
        "challenge-ttl", valueName: "DURATION", help: "How long a challenge is good for", default: "5m")
    private static let registerChallenges = Option.flag(
        "register-challenges", help: #"Send a challenge job before each proof, for "challenges": "registered""#)
    private static let subjectHeader = Option.value(
        "subject-header", valueName: "NAME", help: "The header in which the proxy names the account")
    private static let needingKey = [challengeTTL, registerChallenges, subjectHeader, .trustContentDigest]

    static let command = Command(
        name: "serve", summary: "Take jobs and phones' proofs over HTTP",
        details: """
            Keeps no state and decides nothing: each request becomes a job for the workers, so any number can run. \
            It has no TLS, so put it on loopback or behind a proxy. On SIGTERM it fails /readyz, answers the requests \
            that it has, and exits with 0.
            """,
        example: """
            attestmill serve -b kafka:9092 --listen 127.0.0.1:8470 --token-file tokens --challenge-key challenge-key
            """,
        options: [listen, timeout, tokenFile, challengeKey] + needingKey + [.http] + Option.kafka, run: run)

    private static func run(_ arguments: Arguments) throws -> ExitStatus {
        let options = Front.Options(
            timeout: try duration(timeout, in: arguments, allowed: timeoutsAllowed, upTo: "1h"),
            tokens: try arguments.optionalText(tokenFile).map(readSecrets) ?? [], attest: try attestOptions(arguments))
        let connection = try Connection(arguments)
        StandardError.stopWaitingForReader()
        try Front(connection, options: options, version: arguments.programVersion)
            .run(address: arguments.text(listen), probeAddress: arguments.optionalText(.http))
        return .ok
    }

    private static func attestOptions(_ arguments: Arguments) throws -> AttestOptions? {
        guard let path = arguments.optionalText(challengeKey) else {
            guard let stray = needingKey.first(where: arguments.has) else { return nil }
            throw Failure(.usage, "\(stray.spelling) needs \(challengeKey.spelling)")
        }
        return AttestOptions(
            secrets: try readSecrets(from: path),
            challengeLifetime: try duration(challengeTTL, in: arguments, allowed: lifetimesAllowed, upTo: "1d"),
            registersChallenges: arguments.has(registerChallenges),
            subjectHeader: try arguments.optionalValue(subjectHeader, expected: "a header's name, such as X-User") {
                ByteSlice($0.utf8).isToken ? $0 : nil
            }, trustsContentDigest: arguments.has(.trustContentDigest))
    }

    private static func duration(
        _ option: Option, in arguments: Arguments, allowed: ClosedRange<Duration>, upTo longest: String
    ) throws(Failure) -> Duration {
        let duration = try arguments.duration(option)
        guard allowed.contains(duration) else { throw Failure(.usage, "\(option.spelling) takes 1ms to \(longest)") }
        return duration
    }
}
