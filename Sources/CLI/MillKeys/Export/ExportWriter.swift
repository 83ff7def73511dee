import MillEncoding
import MillMessages
import MillRules
import MillSystem

package struct ExportCounts: Equatable, Sendable {
    package var registered = 0, revoked = 0, erased = 0
    /// Keys that have had a receipt, and were written without one.
    package var receiptsLost = 0
}

/// Turns a key's state into the jobs that rebuild it.
final class ExportWriter {
    private(set) var counts = ExportCounts()
    private let subject: ExactString?
    private let rules: Rules
    private let progress: ProgressLine?
    private let write: (Bytes) throws -> Void
    private let runName = newRunName("export")
    private var written = 0

    init(subject: ExactString?, rules: Rules, progress: ProgressLine?, write: @escaping (Bytes) throws -> Void) {
        self.subject = subject
        self.rules = rules
        self.progress = progress
        self.write = write
    }

    func wants(_ key: KeyState) -> Bool { subject == nil || key.registration?.subject == subject }

    func add(_ id: KeyID, _ key: KeyState, receipt: Bytes?) throws {
        guard wants(key) else { return }
        // A revoked key too, since it keeps its counter and its subject.
        if let registration = key.registration {
            try write(PortableKey(registration, receipt: receipt).importJob(id: nextID(), under: rules))
            if receipt == nil, registration.receiptCreatedAt != nil { counts.receiptsLost += 1 }
        }
        switch key.status {
        // Only the hashes of its challenges are stored, and no job takes those.
        case .unattested: break
        case .registered: counts.registered += 1
        case .revoked:
            var revoke = JSONObjectWriter(.revoke, id: nextID(), keyID: id)
            revoke.add("received_at", jobTime: key.revokedAt)
            try write(revoke.finish())
            counts.revoked += 1
        case .erased:
            try write(JSONObjectWriter(.erase, id: nextID(), keyID: id).finish())
            counts.erased += 1
        }
        progress?.update("\(written) jobs written")
    }

    private func nextID() -> String {
        written += 1
        return "\(runName)-\(written)"
    }
}

extension PortableKey {
    /// An import marks every counter up to the highest as used. So an unused counter in the replay window is lost, but
    /// no used one becomes valid again.
    fileprivate init(_ registration: Registration, receipt: Bytes?) {
        self.init(
            publicKey: registration.publicKey, appID: registration.appID.string, environment: registration.environment,
            counter: registration.replayWindow.highest, subject: registration.subject?.string, receipt: receipt,
            flags: [.testRoot, .badReceipt].filter(registration.flags.contains),
            registeredAt: registration.registeredAt,
            lastUsedAt: registration.lastUsedAt)
    }
}
