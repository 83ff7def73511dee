import MillAudit
import MillCommand
import MillSystem

extension Option {
    static func signer(isRequired: Bool) -> Option {
        .value(
            "signer", valueName: "VERIFIER_KEY", help: "Who must have signed: the key that 'archive --sign' prints",
            isRequired: isRequired)
    }
}

extension Arguments {
    func optionalVerifierKey(_ option: Option) throws(Failure) -> VerifierKey? {
        has(option) ? try verifierKey(option) : nil
    }

    /// A key holds no white space, so any that came with it from a file or a mail is dropped.
    func verifierKey(_ option: Option) throws(Failure) -> VerifierKey {
        guard optionalText(option)?.contains("PRIVATE KEY") != true else {
            throw Failure(.usage, "\(option.spelling) takes the verifier key, and never the private one")
        }
        return try value(option, expected: "the whole verifier key as 'archive --sign' prints it, name+id+key") {
            VerifierKey($0.filter { !$0.isWhitespace && $0 != "\u{FEFF}" })
        }
    }
}
