import MillCommand
import MillEncoding
import MillFixtures
import MillMessages
import MillRules
import MillSystem

let fakeCommands =
    [policyCommand, attestationCommand, assertionCommand, receiptCommand, jobsCommand] + fakeHTTPCommands

private let policyCommand = Command(
    name: "fake policy", summary: "Make a test CA, and print a policy that trusts it",
    details: """
        A CA that is in the directory already is kept. Whoever can read that directory can attest anything to this \
        policy, so never apply it where real requests are judged.
        """,
    example: "attestmill fake policy --ca test-ca > policy.json",
    options: [FakeOption.authority, FakeOption.appID, FakeOption.environment, FakeOption.rules]
) { arguments in
    var policy = FakePolicy(
        rules: try arguments.rules, authority: nil, appID: try arguments.text(FakeOption.appID),
        settings: #""environments":["\#(try arguments.environment.rawValue)"]"#, allowsImport: false)
    do throws(DecodingFailure) {
        _ = try Policy(parsing: policy.json)
    } catch {
        throw Failure(.usage, error.detail)
    }
    policy.authority = try AuthorityDirectory(creating: arguments.text(FakeOption.authority)).authority
    return try show(policy.json)
}

private let attestationCommand = Command(
    name: "fake attestation", summary: "Print the job in which a simulated phone attests its key",
    details: describeDefects(AttestationDefect.allCases.map { ($0.rawValue, $0.reason) }),
    example: """
        attestmill fake attestation --ca test-ca --phone alice
        attestmill fake attestation --ca test-ca --phone mallory --spoil development-build
        """,
    options: FakeOption.ofProof + [FakeOption.environment]
) { arguments in
    var phone = try arguments.phone(in: arguments.authorityDirectory)
    phone.environment = try arguments.environment
    let spoil = try arguments.optionalChoice(FakeOption.spoil, of: AttestationDefect.self)
    return try show(phone.attestation(signing: arguments.signedData, at: .now, spoiled: spoil), for: arguments)
}

private let assertionCommand = Command(
    name: "fake assertion", summary: "Print the job in which a simulated phone signs a request",
    details: "The phone's counter is kept beside the CA. "
        + describeDefects(AssertionDefect.allCases.map { ($0.rawValue, $0.reason) }),
    example: """
        attestmill fake assertion --ca test-ca --phone alice
        attestmill fake assertion --ca test-ca --phone alice --spoil replayed
        """,
    options: FakeOption.ofProof + [FakeOption.counter]
) { arguments in
    let directory = try arguments.authorityDirectory
    var phone = try arguments.phone(in: directory)
    let job = try phone.assertion(
        counter: arguments.optionalInteger(FakeOption.counter, in: 0...UInt32.max), signing: arguments.signedData,
        spoiled: arguments.optionalChoice(FakeOption.spoil))
    try directory.rememberCounter(of: phone)
    return try show(job, for: arguments)
}

private let receiptCommand = Command(
    name: "fake receipt", summary: "Print the job that brings a simulated phone's refreshed receipt",
    details: describeDefects(ReceiptDefect.allCases.map { ($0.rawValue, .badReceipt) }),
    example: "attestmill fake receipt --ca test-ca --phone alice --risk-metric 40",
    options: FakeOption.ofPhone + [FakeOption.riskMetric, FakeOption.spoil]
) { arguments in
    var phone = try arguments.phone(in: arguments.authorityDirectory)
    let job = try phone.receiptJob(
        riskMetric: arguments.integer(FakeOption.riskMetric, in: 0...UInt32.max), at: .now,
        spoiled: arguments.optionalChoice(FakeOption.spoil))
    return try show(job, for: arguments)
}

private let jobsCommand = Command(
    name: "fake jobs", summary: "Print the valid jobs of many new simulated phones",
    details: "Each phone attests its key and then signs requests. The phones are new on every run.",
    example: "attestmill fake jobs --ca test-ca --phones 100 | attestmill verify --policy policy.json",
    options: [FakeOption.authority, FakeOption.phones, FakeOption.assertions, FakeOption.appID, FakeOption.environment]
) { arguments in
    let authority = try arguments.authorityDirectory.authority
    let appID = try arguments.text(FakeOption.appID)
    let environment = try arguments.environment
    let assertions = try arguments.integer(FakeOption.assertions, in: 0...UInt32.max)
    let output = Output()
    for _ in 0..<(try arguments.integer(FakeOption.phones, in: 1...UInt32.max)) {
        let seed = UInt64.random(in: .min ... .max)
        var phone = FakePhone(seed: seed, appID: appID, environment: environment, authority: authority)
        try output.line(phone.attestation(at: .now).json)
        for _ in 0..<assertions { try output.line(phone.assertion().json) }
    }
    try output.flush()
    return .ok
}

private func describeDefects(_ all: [(name: String, reason: Reason)]) -> String {
    "The ways to spoil it, and the reason or flag that each earns: "
        + all.map { "\($0.name) (\($0.reason.rawValue))" }.joined(separator: ", ") + "."
}

/// Prints the job with a random `id`, since a phone's own IDs would be the same in every run.
private func show(_ job: FakeJob, for arguments: Arguments) throws(FileError) -> ExitStatus {
    var job = job
    job["id"] = .text("fake-\(randomName())")
    job["subject"] = arguments.optionalText(FakeOption.subject).map(FakeJob.Value.text)
    job["challenge_checked"] = arguments.has(FakeOption.challengeChecked) ? .json("true") : nil
    return try show(job.json)
}

private func show(_ json: Bytes) throws(FileError) -> ExitStatus {
    try Output.onlyLine(json)
    return .ok
}
