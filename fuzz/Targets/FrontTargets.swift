import MillEncoding
import MillFront
import MillHTTP
import MillMessages

private let challenges = Challenges(secrets: [Bytes(repeating: 1, count: 32), Bytes(repeating: 2, count: 32)])
private let keyID = KeyID(Bytes(0..<32))!
private let expiry = Instant(milliseconds: 1_800_000_000_000)
private let issued = Bytes(
    challenges.issue(for: keyID, nonce: Bytes(repeating: 0xFB, count: 16), expiresAt: expiry).utf8)
private let token = "0123456789abcdef0123456789abcdef"

extension FuzzTarget {
    static let challenge = FuzzTarget(name: "challenge") {
        [issued]
    } check: { input in
        try require((try? challenges.verify(input.shifted, for: .zero, at: expiry)) == nil, "no other key can use it")
        let holds = (try? challenges.verify(input.shifted, for: keyID, at: expiry)) != nil
        try require(holds == (input == issued), "only what was issued holds, in one spelling")
        return holds
    }

    /// The input is what follows `/attest/check` in the target, and then a header on each line.
    static let headers = FuzzTarget(name: "headers") {
        let proof = """
            Attest-Key: \(Base64.encode(keyID.bytes))
            attest-assertion:QUJD
            X-User: zoë "\\
            Content-Digest: md5=:AA==:, sha-256=:\(Base64.encode(Digest.zero.bytes)):;a=1
            Authorization: bearer \(token)
            Prefer: wait=1, respond-async
            traceparent: 00-01
            """
        return [
            "/pay?a=%20\n\(proof)\nContent-Length: 5",
            "\n\(proof)\nX-Forwarded-Method: PUT\nX-Forwarded-Uri: /\nTransfer-Encoding: chunked",
        ].bytes
    } check: { input in
        let lines = input.split(separator: UInt8(ascii: "\n"), omittingEmptySubsequences: false)
        var head = RequestHead(method: "POST", target: Bytes(Route.check.rawValue.utf8) + lines[0])
        for line in lines.dropFirst() {
            let name = line.prefix { $0 != UInt8(ascii: ":") }
            head.add(name: Bytes(name), value: Bytes(line.dropFirst(name.count + 1)))
        }
        let route = Route(path: head.path)
        try require(route == .check || route == .other, "a check never becomes another route")
        let isAdmitted = BearerTokens([Bytes(token.utf8)]).admit(head)
        try require(!isAdmitted || input.firstRange(of: token.utf8) != nil, "only the token is admitted")
        try require(head.traceHeaders.allSatisfy { $0.value?.count ?? 0 <= Limits.copiedBytesMax }, "a trace is copied")
        _ = (head.prefersAsync, head.bodyLength)

        guard let key = try? head.keyID(), let object = try? head.assertion(),
            let original = try? head.originalRequest(),
            let subject = try? head.subject(in: "X-User"), let digest = try? head.contentDigest()
        else { return false }
        let signed = original.clientData(challenge: issued, bodyDigest: digest)
        try require(signed.count { $0 == UInt8(ascii: "\n") } == 3, "what is signed has four lines")
        let challenge = try challenges.verify(issued[...], for: keyID, at: expiry)
        let job = ProofJob(id: "1", keyID: key, challenge: challenge, subject: subject, trace: [])
        let json = job.json(.assertion, object: object, clientData: signed)
        let parsed = ParsedJob(parsing: json)
        let isAssertion = if case .success(.assertion) = parsed.job { true } else { false }
        try require(isAssertion || json.count > Limits.jobBytesMax, "the job is a well-formed assertion")
        try require(!isAssertion || parsed.envelope.keyID == key, "it names the key")
        try require(!isAssertion || parsed.subject == ExactString(subject), "it names the account")

        head.add(name: Bytes("ATTEST-KEY".utf8), value: key.recordKey)
        try require((try? head.keyID()) == nil, "a repeated header is refused")
        return true
    }
}
