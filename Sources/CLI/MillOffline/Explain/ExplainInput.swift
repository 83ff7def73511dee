import MillCommand
import MillEncoding
import MillMessages
import MillSystem

/// One thing to explain: a job, or a bare object.
struct ExplainInput {
    /// Nil if neither a job nor its object tells it.
    let type: JobType?
    /// The attestation, assertion or receipt.
    let object: Bytes?
    /// Nil for a bare object.
    let job: ParsedJob?
    let proofContext: ProofContext
    /// Whether the object's base64 had a space for each plus sign. `object` has been repaired.
    var lostPlusSigns = false

    static func all(in input: Bytes, under rules: Rules) throws(Failure) -> [ExplainInput] {
        let text = input.withoutByteOrderMark[...].trimmed
        if text.first == UInt8(ascii: "{") {
            // One job may be spread over lines. Several must each have their own.
            let lines = text.split(separator: UInt8(ascii: "\n")).map(\.trimmed).filter { !$0.isEmpty }
            let areSeveral = lines[0].last == UInt8(ascii: "}") || lines.allSatisfy { $0.first == UInt8(ascii: "{") }
            return (areSeveral ? lines : [text]).map { ExplainInput(job: Bytes($0), under: rules) }
        }
        let unquoted = text.filter { $0 != UInt8(ascii: "\"") && $0 != UInt8(ascii: "\\") }[...]
        let digits = unquoted.filter { !$0.isWhiteSpace }[...]
        let repaired = restoringPlusSigns(in: unquoted)
        let object = repaired ?? Hex.decode(digits) ?? Base64.decode(digits) ?? input
        guard let type = type(of: object) ?? Base64.decode(object[...]).flatMap(type(of:)) else {
            throw Failure(
                .data,
                "the input must be jobs in UTF-8 JSON, or an attestation, assertion or receipt in base64, hex or "
                    + "binary, but is \(description(ofOther: text))")
        }
        return [
            ExplainInput(
                type: type, object: object, job: nil, proofContext: ProofContext(), lostPlusSigns: repaired != nil)
        ]
    }

    private static func description(ofOther text: ByteSlice) -> String {
        if text.isEmpty { return "empty" }
        if text.starts(with: [0xFF, 0xFE]) || text.starts(with: [0xFE, 0xFF]) { return "UTF-16" }
        if text.first == UInt8(ascii: "[") { return "an array; make it JSON Lines with `jq -c '.[]'`" }
        return "something that starts with \(quoted(String(decoding: text.prefix(16), as: UTF8.self)))"
    }

    /// URLs and forms read a plus sign as a space. Nil unless putting them back gives a well-formed object.
    private static func restoringPlusSigns(in base64: ByteSlice) -> Bytes? {
        let space = UInt8(ascii: " ")
        let plus = UInt8(ascii: "+")
        guard base64.contains(space), let object = Base64.decode(base64.map { $0 == space ? plus : $0 }[...]) else {
            return nil
        }
        let isWhole =
            (try? CBORValue(parsing: object[...]))?.isMap == true
            || (try? ASN1Reader(object[...], rules: .ber).last(.sequence)) != nil
        return isWhole ? object : nil
    }

    /// Goes by how an object begins, so that a damaged one is still told apart.
    static func type(of object: Bytes) -> JobType? {
        func mentions(_ name: String) -> Bool { object.indices.contains { object[$0...].starts(with: name.utf8) } }
        guard object.count >= 2 else { return nil }
        if object[0] == 0x30, object[1] >= 0x80 { return .receipt }  // A long SEQUENCE.
        guard object[0] >> 5 == 5 else { return nil }  // A CBOR map.
        if mentions("attStmt") || mentions("apple-appattest") { return .attestation }
        return mentions("signature") || mentions("authenticatorData") ? .assertion : nil
    }
}

extension ExplainInput {
    private init(job bytes: Bytes, under rules: Rules) {
        let parsed = ParsedJob(parsing: bytes, under: rules)
        let json = try? JSONValue(parsing: bytes, depthMax: .max)
        let base64 = json?[parsed.envelope.type == .receipt ? "receipt" : "object"]?.utf8
        let repaired = base64.flatMap(Self.restoringPlusSigns)
        let object = repaired ?? base64.flatMap { Base64.decode($0) }
        self.init(
            type: parsed.envelope.type ?? object.flatMap(Self.type), object: object, job: parsed,
            proofContext: json.map { ProofContext(job: $0, time: parsed.receivedAt) } ?? ProofContext(),
            lostPlusSigns: repaired != nil)
    }
}

extension ByteSlice {
    var trimmed: ByteSlice {
        var rest = drop(while: \.isWhiteSpace)
        while rest.last?.isWhiteSpace == true { rest.removeLast() }
        return rest
    }
}

extension UInt8 {
    fileprivate var isWhiteSpace: Bool { self == 0x20 || (0x09...0x0D).contains(self) }
}
