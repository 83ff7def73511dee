import MillCrypto
import MillEncoding
import MillHTTP

/// The secrets that open `/v1/jobs`. Their digests are compared, so that the time tells not even a length.
package struct BearerTokens {
    private static let scheme = "Bearer "

    private let digests: [Bytes]

    package init(_ secrets: [Bytes]) { digests = secrets.map { SHA256.hash($0[...]).bytes } }

    package func admit(_ head: RequestHead) -> Bool {
        let schemeCount = Self.scheme.utf8.count
        guard let value = try? head.value(of: "Authorization"),
            value.prefix(schemeCount).equalsIgnoringCase(Self.scheme)
        else { return false }
        let given = SHA256.hash(value.dropFirst(schemeCount).withoutBlanks).bytes
        return digests.count { areEqualInConstantTime($0[...], given[...]) } > 0
    }
}
