import MillCrypto
import MillEncoding
import MillMessages
import MillRules
import MillSystem

/// What one policy changes of another. It compares members as they are written, and so needs no list of them.
package struct PolicyChanges {
    private typealias Members = [(name: String, value: JSONValue)]

    /// Enough of a hash to tell a few keys or certificates apart, unless someone has made them to look alike.
    private static let shortFingerprintDigits = 8

    private let old: Policy
    private let new: Policy

    package init(from old: Policy, to new: Policy) {
        self.old = old
        self.new = new
    }

    /// One for each change, the revision aside.
    package var lines: [String] {
        let (before, after) = (Self.document(of: old), Self.document(of: new))
        var lines = Self.differences(
            from: Self.members(of: before, except: ["revision", "apps"]),
            to: Self.members(of: after, except: ["revision", "apps"]))
        let oldApps = Dictionary(uniqueKeysWithValues: zip(old.apps.map(\.id), Self.apps(in: before)))
        for (app, members) in zip(new.apps, Self.apps(in: after)) {
            if oldApps[app.id] == nil { lines.append("\(app.name): added") }
            lines += Self.differences(from: oldApps[app.id] ?? [], to: members).map { "\(app.name): \($0)" }
        }
        return lines + droppedApps.map { "\($0): dropped" }
    }

    package var droppedApps: [String] { old.apps.filter { new.app(withID: $0.id) == nil }.map(\.name) }

    /// Of the apps that stay.
    package var droppedEnvironments: [(appID: String, environment: AppEnvironment)] {
        old.apps.flatMap { app in
            let kept = new.app(withID: app.id)?.environments ?? app.environments
            return app.environments.filter { !kept.contains($0) }.map { (app.name, $0) }
        }
    }

    /// The members by which the new policy trusts someone whom the old one does not.
    package var widenedTrust: [String] {
        let hasNewAdmin =
            !old.adminKeys.isEmpty && (new.adminKeys.isEmpty || !new.adminKeys.allSatisfy(old.adminKeys.contains))
        let hasNewRoot = !Set(Self.testRoots(of: new)).isSubset(of: Self.testRoots(of: old))
        return [
            ("allow_import", new.allowsImport && !old.allowsImport), ("test_roots", hasNewRoot),
            ("admin_keys", hasNewAdmin),
        ]
        .filter(\.1).map(\.0)
    }

    private static func differences(from old: Members, to new: Members) -> [String] {
        let names = new.map(\.name) + old.map(\.name).filter { name in !new.contains { $0.name == name } }
        return names.compactMap { name in
            let values = [old, new].map { $0.first { $0.name == name }?.value }
            for digits in [shortFingerprintDigits, .max] {
                let texts = values.map { $0.map { spelled($0, fingerprintDigits: digits) } ?? "(default)" }
                if !texts[0].utf8.elementsEqual(texts[1].utf8) { return "\(name): \(texts[0]) -> \(texts[1])" }
            }
            return nil
        }
    }

    private static func document(of policy: Policy) -> JSONValue? {
        try? JSONValue(parsing: policy.text.withoutByteOrderMark)
    }

    private static func apps(in document: JSONValue?) -> [Members] {
        (document?["apps"]?.elements ?? []).map { members(of: $0, except: ["app_id"]) }
    }

    private static func testRoots(of policy: Policy) -> [String] {
        (document(of: policy)?["test_roots"]?.members ?? []).flatMap { use, roots in
            roots.elements.map { use.shown + spelled($0, fingerprintDigits: .max) }
        }
    }

    private static func members(of object: JSONValue?, except leftOut: Set<String> = []) -> Members {
        (object?.members ?? []).compactMap { name, value in
            guard let name = name.string, value.kind != .null, !leftOut.contains(name) else { return nil }
            return (name, value)
        }
    }

    /// On one line, and the same however the file is laid out.
    private static func spelled(_ value: JSONValue, fingerprintDigits: Int) -> String {
        func spell(_ value: JSONValue) -> String { spelled(value, fingerprintDigits: fingerprintDigits) }
        switch value.kind {
        case .array: return "[\(value.elements.map(spell).joined(separator: ", "))]"
        case .object: return "{\(members(of: value).map { "\($0): \(spell($1))" }.sorted().joined(separator: ", "))}"
        case .string:
            let text = value.string ?? ""
            // One text can hold both, and which of them counts depends on the member.
            let fingerprints = ["PUBLIC KEY", "CERTIFICATE"].compactMap { PEM.decode(text, label: $0) }
                .map { "sha256:\(Hex.encode(SHA256.hash($0[...]).bytes).prefix(fingerprintDigits))" }
            return fingerprints.isEmpty ? stringLiteral(text) : fingerprints.joined(separator: "+")
        case .null, .bool, .number: return value.shown
        }
    }
}
