import MillEncoding

/// The check of an evidence file as one page, for a person who does not use a terminal.
package struct EvidenceReport {
    private static let method = """
        A job is one request to check a device's proof, and its verdict is the answer that was given. This check \
        verified the signature on the history, found each record in that history, decided every job again and compared \
        the two answers.
        """
    private static let limits = [
        "That no job was left out, such as one that revoked the key or changed the policy. Only a whole audit shows that.",
        "That the signer has shown everyone the same history. Compare the checkpoint with one that you hold.",
        "That the backend acted on the verdict, or that the policy below is the right one.",
    ]

    private let check: EvidenceCheck
    private let page: Page

    package init(_ check: EvidenceCheck, version: String, writtenAt: Instant) {
        self.check = check
        page = Page(
            title: "Evidence of App Attest verdicts", subject: check.signer.name.string, method: Self.method,
            version: version, writtenAt: writtenAt)
    }

    package var html: Bytes {
        let result: Markup = """
            <div class="result \(check.hasPassed ? "passed" : "failed")"><b>\(check.hasPassed ? "Passed" : "Failed")</b>
            <p>\(check.headline)</p></div>
            """
        let scope = Markup.section("Scope", "<dl>\(Markup.definitions(check.metadata))</dl>")
        guard let results = check.replay?.results else { return page.html(around: "\(result)\(scope)") }
        let sections = Sections(results: results)
        return page.html(
            around: """
                \(result)\(sections.acceptedProofs)\(Markup.notes(results.notes))\(scope)
                \(Markup.list("What this evidence does not show", Self.limits))
                \(sections.findings)\(sections.timeline)\(sections.policies)
                """)
    }
}
