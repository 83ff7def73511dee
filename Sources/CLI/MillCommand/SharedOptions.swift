import MillCrypto
import MillSystem

extension Option {
    package static let crypto = crypto(default: .auto)

    package static func crypto(default choice: CryptoChoice) -> Option {
        .value(
            "crypto", valueName: "auto|openssl", help: "The vector kernels where the CPU has them, or OpenSSL alone",
            default: choice.rawValue)
    }

    package static let policy = Option.value("policy", valueName: "FILE", help: "The policy, as JSON")
    package static let requiredPolicy = Option.value(
        "policy", valueName: "FILE", help: "The policy, as JSON", isRequired: true)

    /// For the commands that keep running.
    package static let http = Option.value(
        "http", valueName: "HOST:PORT", help: "Serve /livez, /readyz and /metrics here; :PORT means every interface")

    package static let trustContentDigest = Option.flag(
        "trust-content-digest",
        help: "Take the body's digest from Content-Digest, for nginx; the backend must then compare Attest-Digest")

    package static let verdictTimeout = Option.value(
        "timeout", valueName: "DURATION",
        help: "Give up after this long without a verdict; a command that has --wait waits only with that")

    package static let partitionThreads = Option.value(
        "threads", valueName: "N", help: "Partitions at once; one for each core by default")
}

extension Arguments {
    package var partitionThreads: Int {
        get throws(Failure) { try optionalInteger(.partitionThreads, in: 1...1024) ?? availableCores }
    }
}
