import MillEncoding
import MillHTTP
import MillSystem

/// The secrets of a file that has one a line. Blank lines, and the blanks around a secret, do not count. No message
/// repeats any of the file.
package func readSecrets(from path: String) throws -> [Bytes] {
    let text = try readTextFile(path, limit: FrontLimits.secretFileBytesMax)
    func refusal(_ problem: String) -> Failure {
        let remedy = "Write one secret a line, such as 'openssl rand -hex 32' prints"
        return Failure(.configuration, "\(printable(path)) \(problem). \(remedy)")
    }
    var secrets: [Bytes] = []
    let lines = String(decoding: text, as: UTF8.self).split(omittingEmptySubsequences: false) {
        $0 == "\n" || $0 == "\r\n" || $0 == "\r"
    }
    for (index, line) in lines.enumerated() {
        let secret = ByteSlice(line.utf8).withoutBlanks
        guard !secret.isEmpty else { continue }
        guard !line.unicodeScalars.contains(where: { $0 == "\u{FFFD}" || $0 < " " && $0 != "\t" }) else {
            throw refusal("is not text at line \(index + 1)")
        }
        guard String(decoding: secret, as: UTF8.self).unicodeScalars.count >= FrontLimits.secretCharactersMin else {
            throw refusal("has a secret of under \(FrontLimits.secretCharactersMin) characters at line \(index + 1)")
        }
        secrets.append(Bytes(secret))
    }
    guard !secrets.isEmpty else { throw refusal("has no secret") }
    guard secrets.count <= FrontLimits.secretsMax else { throw refusal("has over \(FrontLimits.secretsMax) secrets") }
    return secrets
}
