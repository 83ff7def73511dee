import MillCrypto
import MillEncoding

/// A named Ed25519 key that verifies notes. It is written `name+id+key`.
package struct VerifierKey: Equatable, Sendable, CustomStringConvertible {
    /// The signature type of Ed25519.
    private static let type: UInt8 = 1
    /// A URL, or a prefix and the longest namespace.
    static let nameBytesMax = 1024

    let name: ExactString
    private let key: Ed25519PublicKey

    /// Nil for a name that a note cannot hold.
    init?(name: String, key: Ed25519PublicKey) {
        guard Self.isName(name), name.utf8.count <= Self.nameBytesMax else { return nil }
        self.name = ExactString(name)
        self.key = key
    }

    /// Nil also if the ID is not that of the name and key, as after a slip in copying.
    package init?(_ text: String) {
        let parts = Bytes(text.utf8).split(separator: UInt8(ascii: "+"), maxSplits: 2, omittingEmptySubsequences: false)
        guard parts.count == 3, let typed = Base64.decode(canonical: parts[2]), typed.first == Self.type,
            let key = Ed25519PublicKey(Bytes(typed.dropFirst()))
        else { return nil }
        self.init(name: String(decoding: parts[0], as: UTF8.self), key: key)
        guard Hex.decode(parts[1]) == id else { return nil }
    }

    package var description: String { "\(name)+\(Hex.encode(id))+\(Base64.encode([Self.type] + key.bytes))" }

    fileprivate var id: Bytes {
        Bytes(SHA256.hash(name.utf8 + [.lineFeed, Self.type] + key.bytes).bytes.prefix(SignedNote.keyIDBytes))
    }

    /// The note's text, if this key has signed it. Other keys' signatures are ignored, and a false one of its own is not.
    func text(of note: SignedNote) -> Bytes? {
        let id = id
        let own = note.signatures.filter { $0.keyName == name && $0.bytes.starts(with: id) }
        let holds = own.allSatisfy { key.verifies(Bytes($0.bytes.dropFirst(id.count)), of: note.unverifiedText) }
        return holds && !own.isEmpty ? note.unverifiedText : nil
    }

    static func isName(_ name: String) -> Bool {
        !name.isEmpty && !name.unicodeScalars.contains { $0 == "+" || $0 < " " || $0.properties.isWhitespace }
    }
}

package struct NoteSigner: Sendable {
    package let verifier: VerifierKey
    private let key: Ed25519PrivateKey

    /// Nil for a name that is empty or too long, or has a plus, a space or a control character.
    package init?(name: String, key: Ed25519PrivateKey) {
        guard let verifier = VerifierKey(name: name, key: key.publicKey) else { return nil }
        self.verifier = verifier
        self.key = key
    }

    /// `text` must end with a line feed.
    package func sign(_ text: Bytes) -> SignedNote {
        SignedNote(
            unverifiedText: text, signatures: [.init(keyName: verifier.name, bytes: verifier.id + key.sign(text))])
    }
}
