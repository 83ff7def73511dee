import Glibc
import MillCommand
import MillEncoding
import MillHTTP
import MillKafka
import MillSystem

/// `attestmill serve` beside a local deployment, with secrets that last as long as it does.
struct DemoFront {
    private static let startTimeout = Duration.seconds(30)

    let origin: Origin
    let tokenPath: String
    let process: ChildProcess

    /// Returns once it is ready.
    init(beside deployment: LocalDeployment, address given: String?, trustsContentDigest: Bool) throws {
        let directory = deployment.scratch.path
        let keyPath = "\(directory)/challenge-key"
        tokenPath = "\(directory)/token"
        for path in [tokenPath, keyPath] {
            try writeAtomically(Bytes((Hex.encode(randomBytes(32)) + "\n").utf8), to: path, isPrivate: true)
        }
        let (address, probes) = (try Self.reserve(given), try Self.reserve(nil))
        origin = address.origin
        let words =
            ["serve", "--listen", address.text, "--http", probes.text, "--timeout", "10s"]
            + ["--token-file", tokenPath, "--challenge-key", keyPath]
            + (trustsContentDigest ? [Option.trustContentDigest.spelling] : [])
        process = try ChildProcess(
            words, on: deployment.demoCluster, log: "\(directory)/serve.log", scratch: deployment.scratch)

        let deadline = Deadline(after: Self.startTimeout)
        let readiness = HTTPRequest(origin: probes.origin, path: "/readyz", timeout: .seconds(1))
        while (try? readiness.perform())?.status != 200 {
            try process.requireRunning()
            guard !deadline.hasPassed else { throw Failure(.unavailable, "the front is not ready\(process.logTail)") }
            Thread.sleep(for: .milliseconds(50))
        }
    }

    /// Finds the address free, and gives it a port if it has 0.
    private static func reserve(_ given: String?) throws -> (text: String, origin: Origin) {
        let address = given ?? "127.0.0.1:0"
        let listener = try Listener(address)
        defer { close(listener.descriptor) }
        let host = address.prefix(upTo: address.lastIndex(of: ":") ?? address.endIndex)
        guard let origin = Origin("http://\(host.isEmpty ? "localhost" : host):\(listener.port)") else {
            throw ListenError.malformed(address: address)
        }
        return ("\(host):\(listener.port)", origin)
    }
}
