import MillEncoding
import MillMessages
import MillRules

/// Which keys a listing takes: those that pass every test that is set.
package struct KeyFilter: Sendable {
    package var subject: ExactString?
    package var appID: ExactString?
    package var status: KeyState.Status?
    /// Takes the keys that were neither registered nor used from then on.
    package var idleSince: Instant?

    package init() {}

    /// Never one that has only challenges. Any other with no registration has no subject, app or times, and so passes
    /// no test of those.
    func takes(_ key: KeyState) -> Bool {
        guard key.status != .unattested, key.status == status ?? key.status else { return false }
        guard subject != nil || appID != nil || idleSince != nil else { return true }
        guard let registration = key.registration else { return false }
        if let subject, subject != registration.subject { return false }
        if let appID, appID != registration.appID { return false }
        return idleSince.map { max(registration.registeredAt, registration.lastUsedAt ?? .earliest) < $0 } ?? true
    }
}
