import MillCommand
import MillCrypto
import MillEncoding
import MillFixtures
import MillHTTP
import MillSystem

let fakeHTTPCommands = [registerCommand, signCommand]

private let url = Option.value(
    "url", valueName: "URL", help: "The scheme, host and port of 'attestmill serve', or of a proxy before it",
    isRequired: true)
private let header = Option.list(
    "header", short: "H", valueName: "'NAME: VALUE'", help: "Send this header too, such as the account's login")
private let data = Option.value("data", valueName: "TEXT", help: "The request's body; by default it has none")
private let dataFile = Option.value("data-file", valueName: "FILE", help: "As --data, with every byte of this file")
/// Four times what the front hashes, so that its limit can be tried.
private let bodyBytesMax = 64 << 20

private let registerCommand = Command(
    name: "fake register", summary: "Have a simulated phone attest its key over HTTP",
    details: "Fetches a challenge from /attest/challenge, and posts the attestation to /attest/register. "
        + "The exit status is 1 if it is refused. 'fake attestation --help' lists the ways to spoil it.",
    example: "attestmill fake register --ca test-ca --url http://localhost:8080 --phone alice",
    options: FakeOption.ofPhone + [url, header, FakeOption.environment, FakeOption.spoil]
) { arguments in
    var phone = try arguments.phone(in: arguments.authorityDirectory)
    phone.environment = try arguments.environment
    let spoil = try arguments.optionalChoice(FakeOption.spoil, of: AttestationDefect.self)
    let front = try FrontCaller(arguments, phone: phone)
    let challenge = try front.challenge()
    let job = phone.attestation(signing: .challenge(Bytes(challenge.utf8)), at: .now, spoiled: spoil)
    _ = try front.post("/attest/register", headers: [("Attest-Challenge", challenge)], body: job.bytes("object"))
    try Output.onlyLine(Bytes("registered \(Base64.encode(phone.keyID.bytes))".utf8))
    return .ok
}

private let signCommand = Command(
    name: "fake sign", summary: "Print the headers with which a simulated phone signs an HTTP request",
    details: "Fetches a challenge from /attest/challenge. curl takes the output as -H @FILE. "
        + "'fake assertion --help' lists the ways to spoil it.",
    example: """
        attestmill fake sign --ca test-ca --url http://localhost:8080 --phone alice POST /pay --data five > proof
        curl -H @proof -d five http://localhost:8080/pay
        """,
    options: FakeOption.ofPhone + [url, header, data, dataFile, FakeOption.counter, FakeOption.spoil],
    operands: [
        .required("METHOD", help: "Such as POST"),
        .required("TARGET", help: "The path and query, as they will be sent"),
    ]
) { arguments in
    let (method, target) = (arguments.operands[0], arguments.operands[1])
    guard ByteSlice(method.utf8).isToken, target.hasPrefix("/") else {
        throw Failure(.usage, "give a method and then a target that starts with a slash, such as POST /pay")
    }
    guard !arguments.has(data) || !arguments.has(dataFile) else {
        throw Failure(.usage, "give \(data.spelling) or \(dataFile.spelling), and not both")
    }
    let body =
        try arguments.optionalText(dataFile).map { try readFile($0, limit: bodyBytesMax) }
        ?? Bytes((arguments.optionalText(data) ?? "").utf8)
    let digest = Base64.encode(SHA256.hash(body[...]).bytes)

    let directory = try arguments.authorityDirectory
    var phone = try arguments.phone(in: directory)
    let front = try FrontCaller(arguments, phone: phone)
    let challenge = try front.challenge()
    let signed = Bytes([challenge, method, target, digest].joined(separator: "\n").utf8)
    let job = try phone.assertion(
        counter: arguments.optionalInteger(FakeOption.counter, in: 0...UInt32.max),
        signing: .clientData(signed, challenge: nil), spoiled: arguments.optionalChoice(FakeOption.spoil))
    try directory.rememberCounter(of: phone)

    let proof = [
        ("Attest-Challenge", challenge), ("Attest-Assertion", Base64.encode(job.bytes("object"))),
        ("Content-Digest", "sha-256=:\(digest):"),
    ]
    try Output.onlyLine(Bytes((front.headers + proof).map { "\($0): \($1)" }.joined(separator: "\n").utf8))
    return .ok
}

/// One phone's calls to the front.
private struct FrontCaller {
    private static let timeout = Duration.seconds(30)
    private static let shownBytesMax = 200

    let headers: [(String, String)]
    private let origin: Origin

    init(_ arguments: Arguments, phone: FakePhone) throws(Failure) {
        origin = try arguments.value(url, expected: "a URL with no path, such as http://localhost:8080", Origin.init)
        var headers = [("Attest-Key", Base64.encode(phone.keyID.bytes))]
        for line in arguments.texts(header) {
            let parts = ByteSlice(line.utf8).split(separator: UInt8(ascii: ":"), maxSplits: 1)
            guard parts.count == 2, parts[0].isToken, !parts[1].contains(where: { $0 < 0x20 }) else {
                throw Failure(.usage, "\(header.spelling) takes 'NAME: VALUE' on one line")
            }
            headers.append(
                (String(decoding: parts[0], as: UTF8.self), String(decoding: parts[1].withoutBlanks, as: UTF8.self)))
        }
        self.headers = headers
    }

    func challenge() throws(Failure) -> String {
        let body = try post("/attest/challenge", headers: [], body: [])
        guard body[...].isToken else { throw Failure(.data, "\(origin)/attest/challenge answered with no challenge") }
        return String(decoding: body, as: UTF8.self)
    }

    /// The body of a 200.
    func post(_ path: String, headers more: [(String, String)], body: Bytes) throws(Failure) -> Bytes {
        let all = headers + more + [("Content-Type", "application/octet-stream")]
        let response: HTTPResponse
        do {
            response = try HTTPRequest(origin: origin, path: path, headers: all, body: body, timeout: Self.timeout)
                .perform()
        } catch {
            throw Failure(.unavailable, "cannot call \(origin)\(path): \(error)")
        }
        guard response.status != 200 else { return response.body }
        let line = response.body.prefix(Self.shownBytesMax).prefix { $0 >= 0x20 }
        throw Failure(
            response.status < 500 ? .finding : .unavailable,
            "\(origin)\(path) answered \(response.status): \(printable(String(decoding: line, as: UTF8.self)))")
    }
}
