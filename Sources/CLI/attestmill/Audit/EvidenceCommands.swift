import MillAudit
import MillCommand
import MillEncoding
import MillSystem

let evidenceCommands = [MakeEvidence.command, CheckEvidence.command]

private enum MakeEvidence {
    private static let archive = Option.value(
        "from-archive", valueName: "DIR", help: "An archive that 'archive --sign' has written", isRequired: true)
    private static let id = Option.filter(
        "id", valueName: "ID", help: "The job with this id, and its key's jobs before it")
    private static let key = Option.filter("key", valueName: "KEY_ID", help: "All jobs of this key")

    static let command = Command(
        name: "evidence make", summary: "Print what proves one request to an outsider",
        details: """
            Prints one JSON object with the signed checkpoint, one key's jobs and verdicts, the policies before them, and \
            the proof that each is in the signed history. It holds nothing of any other key.
            """,
        example: "attestmill evidence make --from-archive /srv/archive --id r-81f3 > r-81f3.json",
        options: [archive, id, key, .partitionThreads], run: run)

    private static func run(_ arguments: Arguments) throws -> ExitStatus {
        guard arguments.has(id) != arguments.has(key) else { throw Failure(.usage, "give either --id or --key") }
        let keyID = try arguments.optionalKeyID(key)
        let threads = try arguments.partitionThreads
        var maker = try EvidenceMaker(of: Archive(at: arguments.text(archive)))
        let evidence =
            try keyID.map { try maker.evidence(of: $0) }
            ?? maker.evidence(ofRequest: ExactString(arguments.text(id)), threads: threads)
        let json = evidence.json
        guard json.count < Evidence.bytesMax else { throw Evidence.tooLarge }
        for warning in maker.warnings { Logger.standard.warning("the evidence is incomplete", ["cause": warning]) }
        try Output.onlyLine(json)
        return .ok
    }
}

private enum CheckEvidence {
    private static let signer = Option.signer(isRequired: true)
    private static let json = Option.flag("json", help: "Print a line for each job and finding, and then the result")
    private static let report = Option.value(
        "report", valueName: "FILE", help: "Also write the result as one HTML page")

    static let command = Command(
        name: "evidence check", summary: "Check an evidence file, with no broker or archive",
        details: """
            Checks the signature and each inclusion proof, decides the jobs again, compares the verdicts, and prints the \
            timeline. The exit status is 1 if anything fails. Only a whole audit shows that no job was left out.
            """,
        example: #"attestmill evidence check r-81f3.json --report r-81f3.html --signer "$VERIFIER_KEY""#,
        options: [signer, report, json], operands: [.required("FILE", help: "What 'evidence make' printed")], run: run)

    private static func run(_ arguments: Arguments) throws -> ExitStatus {
        let verifier = try arguments.verifierKey(signer)
        let file = try readTextFile(arguments.operands[0], limit: Evidence.bytesMax)
        if let path = arguments.optionalText(report) { try requireWritable(report: path) }
        let printer = Printer(isJSON: arguments.has(json))
        let check = try EvidenceCheck(
            of: file, signedBy: verifier, onFinding: { try printer.print($0) }, onEvent: { try printer.print($0) })
        try printer.print(check)
        if let path = arguments.optionalText(report) {
            let page = EvidenceReport(check, version: arguments.programVersion, writtenAt: .now)
            try writeAtomically(page.html, to: path)
        }
        return check.hasPassed ? .ok : .finding
    }
}
