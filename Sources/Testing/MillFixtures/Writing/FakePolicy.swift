import MillEncoding
import MillMessages

/// A policy that trusts a test authority.
package struct FakePolicy: Sendable {
    package var revision: Int64
    package var rules: Rules
    /// Nil leaves `test_roots` out.
    package var authority: TestAuthority?
    package var allowsImport: Bool
    /// The members of each app, as JSON without the braces.
    package var apps: [String]
    /// Further members of the policy, as JSON values by name.
    package var more: [(name: String, json: String)] = []

    /// `settings` are further members of the one app, such as `"counter_window": 8, "challenges": "optional"`.
    package init(
        revision: Int64 = 1, rules: Rules = .one, authority: TestAuthority? = .shared,
        appID: String = FakePhone.defaultAppID,
        settings: String = "", allowsImport: Bool = true
    ) {
        self.revision = revision
        self.rules = rules
        self.authority = authority
        self.allowsImport = allowsImport
        apps = []
        addApp(appID, settings: settings)
    }

    package mutating func addApp(_ appID: String, settings: String = "") {
        var name = Bytes()
        name.append(jsonString: appID)
        apps.append("\"app_id\":\(String(decoding: name, as: UTF8.self))" + (settings.isEmpty ? "" : ",\(settings)"))
    }

    package var json: Bytes {
        var json = JSONObjectWriter()
        json.add("revision", revision)
        json.add("rules", rules == .one ? nil : rules.rawValue)
        json.add("apps", array: apps.map { Bytes("{\($0)}".utf8) })
        json.add("allow_import", allowsImport ? true : nil)
        for member in more { json.add(member.name, json: Bytes(member.json.utf8)) }
        if let authority {
            var roots = JSONObjectWriter()
            roots.add("attestation", [authority.attestationRoot.pem])
            roots.add("receipt", [authority.receiptRoot.pem])
            json.add("test_roots", json: roots.finish())
        }
        return json.finish()
    }

    package var text: String { String(decoding: json, as: UTF8.self) }

    /// The job that puts this policy in force.
    package func job(partitions: Int32 = 1) -> FakeJob {
        FakeJob(.policy, id: "policy-\(revision)").with([
            "policy": .text(text), "partitions": .integer(Int64(partitions)),
        ])
    }
}
