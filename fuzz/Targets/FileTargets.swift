import MillEncoding
import MillFixtures
import MillKeys
import MillMessages
import MillOffline

extension FuzzTarget {
    /// A database's export of keys, as delimited text or JSON Lines.
    static let keys = FuzzTarget(name: "keys") {
        let (key, id) = (SeedInputs.phone.key, Base64.encode(SeedInputs.phone.keyID.bytes))
        let (point, app) = (Base64.encode(key.point), FakePhone.defaultAppID)
        return [
            "key_id,public_key,counter,app_id,environment,revoked_at\n\(id),\(point),7,\(app),production,NULL\n",
            "\u{FEFF}Keys\r\n\r\nPublic Key (PEM);signCount;Team ID;Bundle ID;env;user;active\r\n"
                + "\"\(PEM.encode(key.spki, label: "PUBLIC KEY"))\";0;ABCDE12345;com.example.app;development;\"a\"\"b\";t\r\n",
            "pubkey\tcounter\tapp_id\tenv\tstatus\treceipt\n\\x\(Hex.encode(key.point))\t1\t\(app)\tproduction\tactive\t\\N\n",
            "public_key,counter,app_id,env,created_at,last_used_at\n"
                + "\(point),1,\(app),prod,2024-05-06 07:08:09.5+02,\"May 7, 2024 7:08 PM GMT-0730\"\n",
            #"{"publicKey": "\#(point)", "counter": 3, "appId": "\#(app)", "environment": "production", "subject": 5}"#,
        ].bytes
    } check: { input in
        try requireRoundTrip(ofCells: input.split(separator: UInt8(ascii: ",")).map(Bytes.init))
        var list = KeyIDLines()
        for line in input.split(separator: 0x0A) { _ = try? list.take(Bytes(line)) }
        guard let rows = try? KeyFile.rows(in: input) else { return false }
        try require(
            zip(rows, rows.dropFirst()).allSatisfy { $0.line < $1.line }, "rows are in the order of their lines")
        let keys = rows.compactMap { try? $0.content.get().key }
        for key in keys {
            let job = FakeJob(.import, id: "row", keyID: key.publicKey.keyID).with([
                "public_key": .bytes(key.publicKey.point), "app_id": .text(key.appID), "counter": 0,
                "environment": .text(key.environment.rawValue), "subject": key.subject.map { .text($0) },
                "receipt": key.receipt.map { .bytes($0) },
            ])
            try require((try? ParsedJob(parsing: job.json).job.get()) != nil, "a good row makes a well-formed job")
        }
        return !keys.isEmpty
    }

    /// Whatever someone pastes into `explain`, which reads on where a worker would stop.
    static let explain = FuzzTarget(name: "explain") {
        let (attestation, assertion) = (SeedInputs.attestations[1].object, SeedInputs.assertions[1].object)
        let afterImport = SeedInputs.jobs.filter { $0["public_key"] != nil }[1].json + [0x0A] + SeedInputs.jobs[4].json
        return [attestation, SeedInputs.receipts[0], afterImport]
            + [Base64.encode(assertion), Hex.encode(assertion)].bytes
    } check: { input in
        let policy = SeedInputs.policies[.latest]
        guard let explanation = try? Explanation(of: input, under: policy, now: SeedInputs.time) else { return false }
        let isPlain = explanation.text.unicodeScalars.allSatisfy { !$0.isInvisible || $0 == "\n" }
        try require(isPlain, "nothing that a terminal obeys is printed")
        return explanation.status == .ok
    }

    /// Quotes each cell as RFC 4180 says, and splits the row again.
    private static func requireRoundTrip(ofCells cells: [Bytes]) throws {
        guard !cells.isEmpty else { return }
        let quote = UInt8(ascii: "\"")
        let quoted = cells.map { [quote] + $0.flatMap { $0 == quote ? [quote, quote] : [$0] } + [quote] }
        var splitter = CSVSplitter(separator: UInt8(ascii: ";"))
        let lines = quoted.joined(separator: ";".utf8).split(separator: 0x0A, omittingEmptySubsequences: false)
        try require(try lines.compactMap { try splitter.take(Bytes($0)) } == [cells], "quoted cells come back")
    }
}
