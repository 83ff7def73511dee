import MillEncoding
import MillHTTP
import MillMessages

/// The method and target of the phone's own request, which a proxy or a backend is asking about.
package struct OriginalRequest: Equatable {
    let method: ByteSlice
    let target: ByteSlice

    /// The four lines that the app signs. None of them can hold a line feed, so no two requests give the same bytes.
    package func clientData(challenge: Bytes, bodyDigest: Digest) -> Bytes {
        var lines = Bytes()
        lines.reserveCapacity(challenge.count + method.count + target.count + 48)
        for line in [challenge[...], method, target] {
            lines += line
            lines.append(UInt8(ascii: "\n"))
        }
        return lines + Base64.encode(bodyDigest.bytes).utf8
    }
}

/// What the `/attest` routes read from a request's head.
extension RequestHead {
    package func keyID() throws(Refusal) -> KeyID {
        guard let keyID = Base64.decode(try required("Attest-Key")).flatMap(KeyID.init) else {
            throw .malformed("Attest-Key is not the base64 of 32 bytes")
        }
        return keyID
    }

    func challenge() throws(Refusal) -> ByteSlice { try required("Attest-Challenge") }

    package func assertion() throws(Refusal) -> Bytes {
        guard let object = Base64.decode(try required("Attest-Assertion")), !object.isEmpty else {
            throw .malformed("Attest-Assertion is not base64")
        }
        return object
    }

    /// It is never optional: a key that was registered with no subject would match every account.
    package func subject(in name: String) throws(Refusal) -> String {
        let value = try required(name)
        guard value.count <= Limits.subjectBytesMax, let subject = String(utf8: value) else {
            throw .malformed("\(name) is not UTF-8 of at most \(Limits.subjectBytesMax) bytes")
        }
        return subject
    }

    /// For a request to `Route.check`. A path that goes on wins over the headers, which Envoy would leave to the phone.
    package func originalRequest() throws(Refusal) -> OriginalRequest {
        let rest = target.dropFirst(Route.check.rawValue.utf8.count)
        let original =
            rest.first == UInt8(ascii: "/")
            ? OriginalRequest(method: ByteSlice(method.utf8), target: rest)
            : OriginalRequest(method: try required("X-Forwarded-Method"), target: try required("X-Forwarded-Uri"))
        guard original.method.isToken else { throw .malformed("the method is no HTTP method") }
        guard original.target.allSatisfy({ $0 >= 0x20 && $0 != 0x7F }) else {
            throw .malformed("the target has a control character")
        }
        return original
    }

    /// The `sha-256` member of `Content-Digest` (RFC 9530). Nil if there is no such header.
    package func contentDigest() throws(Refusal) -> Digest? {
        guard let value = try single("Content-Digest") else { return nil }
        let opening = "sha-256=:".utf8
        let members = value.split(separator: UInt8(ascii: ",")).map(\.withoutBlanks).filter { $0.starts(with: opening) }
        let fault = Refusal.malformed("Content-Digest does not have one sha-256=:BASE64:")
        guard members.count == 1 else { throw fault }
        // Parameters may follow the closing colon.
        let item = members[0].dropFirst(opening.count).prefix { $0 != UInt8(ascii: ";") }
        guard item.last == UInt8(ascii: ":"), let digest = Base64.decode(item.dropLast()).flatMap(Digest.init) else {
            throw fault
        }
        return digest
    }

    private func single(_ name: String) throws(Refusal) -> ByteSlice? {
        do { return try value(of: name) } catch { throw .malformed("\(name) is repeated") }
    }

    private func required(_ name: String) throws(Refusal) -> ByteSlice {
        guard let value = try single(name), !value.isEmpty else { throw .malformed("\(name) is missing") }
        return value
    }
}
