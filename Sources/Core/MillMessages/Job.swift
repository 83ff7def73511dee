import MillEncoding

package enum JobType: String, CaseIterable, Sendable {
    case assertion, attestation, challenge, receipt, inspect, revoke, erase, unsupported, policy
    case `import`, reinstate
}

package enum AppEnvironment: String, CaseIterable, Sendable { case production, development }

/// What a well-formed job asks for. Its `id`, key ID, time and context are in its `ParsedJob`.
package enum Job: Sendable {
    case attestation(Proof)
    case assertion(Proof)
    case `import`(Import)
    case challenge(Bytes, expiresAt: Instant)
    case receipt(Bytes)
    case inspect
    case revoke
    case erase
    case reinstate
    case unsupported(UnsupportedDevice)
    case policy(PolicyChange)

    package typealias SignedData = SignedBytes<Bytes>

    package struct Import: Sendable {
        package enum PublicKey: Sendable {
            /// The point, or SPKI.
            case bytes(Bytes)
            case pem(String)
        }

        package var publicKey: PublicKey
        package var appID: ExactString
        package var environment: AppEnvironment
        package var counter: UInt32
        package var subject: ExactString?
        package var receipt: Bytes?
        package var flags: [Flag]
        package var lastUsedAt: Instant?
    }

    package struct UnsupportedDevice: Sendable {
        package var appID: ExactString
        package var subject: ExactString?
        package var bundleVersion: String?
        package var osVersion: String?
    }

    package struct PolicyChange: Sendable {
        package var text: Bytes
        package var partitions: Int32
        package var signature: Bytes?

        package init(text: Bytes, partitions: Int32, signature: Bytes? = nil) {
            self.text = text
            self.partitions = partitions
            self.signature = signature
        }

        /// What an admin key signs. It includes the namespace, so that a policy for staging cannot be replayed in
        /// production.
        package func signedText(in namespace: Namespace) -> Bytes {
            Bytes("attestmill policy\n\(namespace.name)\n\(partitions)\n".utf8) + text
        }

        /// The job that asks for this change. `text` must be UTF-8.
        package func json(id: String) -> Bytes {
            var json = JSONObjectWriter()
            json.add("type", JobType.policy.rawValue)
            json.add("id", id)
            json.add("policy", String(decoding: text, as: UTF8.self))
            json.add("partitions", partitions)
            json.add("signature", base64: signature)
            return json.finish()
        }
    }
}

extension JobType {
    package var namesKey: Bool { self != .policy && self != .unsupported }

    /// The first rules that know it.
    package var since: Rules { self == .reinstate ? .two : .one }
}
