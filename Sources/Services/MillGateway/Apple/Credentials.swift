import MillCrypto
import MillEncoding
import Synchronization

/// A team's key, and the ES256 token that is made from it.
package final class Credentials: Sendable {
    /// Apple wants a new token no more often than each 20 minutes, and refuses one that is 60 minutes old.
    private static let renewal = Duration.seconds(30 * 60)

    package let teamID: String
    let keyID: String
    private let key: P256PrivateKey
    private let current = Mutex<(token: String, issuedAt: Instant)?>(nil)

    package init(teamID: String, keyID: String, key: P256PrivateKey) {
        self.teamID = teamID
        self.keyID = keyID
        self.key = key
    }

    /// Also renewed when the clock has been set back, since Apple would see a token from the future.
    package func token(at now: Instant) -> String {
        current.withLock { current in
            if let current, (.seconds(-1)..<Self.renewal).contains(now - current.issuedAt) { return current.token }
            let token = sign(at: now)
            current = (token, now)
            return token
        }
    }

    private func sign(at now: Instant) -> String {
        var header = JSONObjectWriter()
        var claims = JSONObjectWriter()
        header.add("alg", "ES256")
        header.add("kid", keyID)
        claims.add("iss", teamID)
        claims.add("iat", now.milliseconds / 1000)
        let signed = Base64.encodeURLSafe(header.finish()) + "." + Base64.encodeURLSafe(claims.finish())
        return signed + "." + Base64.encodeURLSafe(key.signRaw(ByteSlice(signed.utf8)))
    }
}
