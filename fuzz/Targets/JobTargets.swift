import MillEncoding
import MillEngine
import MillFixtures
import MillMessages
import MillRules

extension FuzzTarget {
    /// From a record's bytes to its verdict and its change of state, for a new key and for a registered one, under
    /// each version of the rules.
    static let job = FuzzTarget(name: "job") {
        SeedInputs.jobs.map(\.json)
    } check: { input in
        var isTaken = false
        for (rules, key) in Rules.allCases.flatMap({ [($0, nil), ($0, SeedInputs.registered)] as [(Rules, KeyState?)] })
        {
            guard let decision = try? SeedInputs.decision(on: input, key: key, under: rules) else { return false }
            let verdict = decision.verdict
            let written = try JSONValue(parsing: verdict.json)
            try require(written["id"]?.string == verdict.envelope.id?.string, "a verdict is JSON, and has its job's id")
            try require(verdict.rejection?.detail.utf8.count ?? 0 <= Limits.detailBytesMax, "a detail is short")
            if verdict.rejection != nil {
                try require(decision.key == nil && decision.policy == nil, "a refused job changes nothing")
            }
            if verdict.outcome == .accepted {
                let wasSigned = SeedInputs.jobs.contains { $0.clientDataHash == verdict.clientDataHash?.bytes }
                try require(wasSigned && verdict.counter == (key == nil ? 0 : 5), "only what was signed is accepted")
            }
            if let record = decision.key.map({ StateRecord.key(.zero, $0) }) {
                try requireRoundTrip(of: record)
                try require(rules >= .two || record.value.first == stateFormat, "rules 1 write the first format")
            }
            isTaken = isTaken || verdict.rejection == nil || verdict.outcome == .unverified
        }
        return isTaken
    }

    static let policy = FuzzTarget(name: "policy") {
        var (full, plain) = (SeedInputs.policy(under: .two), SeedInputs.policy(under: .one))
        var adminKey = Bytes()
        adminKey.append(jsonString: PEM.encode(SeedInputs.phone.key.spki, label: "PUBLIC KEY"))
        full.more = [("admin_keys", "[\(String(decoding: adminKey, as: UTF8.self))]")]
        plain.more = [("rules", "1")]
        plain.authority = nil
        plain.addApp(FakePhone.otherAppID)
        return [full.json, [0xEF, 0xBB, 0xBF] + plain.json]
    } check: { input in
        let policy: Policy
        do throws(DecodingFailure) {
            policy = try Policy(parsing: input)
        } catch {
            try require((0...input.count).contains(error.offset), "a mistake has a place in the text")
            return false
        }
        try require(policy.apps.allSatisfy { policy.app(withID: $0.id)?.id == $0.id }, "each app is found by its ID")
        let job = Job.PolicyChange(text: input, partitions: 1).json(id: "policy")
        guard job.count <= Limits.jobBytesMax else { return true }
        guard case .policy(let change) = try ParsedJob(parsing: job).job.get(), change.text == input else {
            throw BrokenProperty(property: "a policy travels in a job unchanged")
        }
        return true
    }

    /// A record of the state topic, as the length of its key, its key and its value. Also a store's two kinds of value.
    static let state = FuzzTarget(name: "state") {
        let states = try SeedInputs.jobs.flatMap { job in
            try [nil, SeedInputs.registered].compactMap { try SeedInputs.decision(on: job.json, key: $0).key }
        }
        let checkpoint = Checkpoint(
            offset: 9, keyCount: 2, policyRevision: 1, stateTopicEpoch: 77, clusterID: "cluster")
        let policy = PolicyRecord(revision: 1, partitions: 4, text: FakePolicy(authority: nil).json)
        let gap = Gap(offsets: 10..<20, cause: .deletedByRetention, recordedAt: SeedInputs.time)
        var metadata = StoreMetadata()
        (metadata.checkpoint, metadata.policies, metadata.gaps) = (checkpoint, [policy], [gap])
        (metadata.keys.total, metadata.keys.ahead) = (3, [12])
        let records: [StateRecord] =
            states.map { .key(.zero, $0) } + [.checkpoint(checkpoint), .policy(policy), .gap(gap)]
        return records.map { [UInt8($0.key.bytes.count)] + $0.key.bytes + $0.value }
            + [metadata.bytes, records[0].value + Bytes(1...64), records[0].value + Bytes(0...255)]
    } check: { input in
        let (metadata, stored) = (try? StoreMetadata(input), try? StoredKey(input))
        if let metadata { try require(try StoreMetadata(metadata.bytes) == metadata, "metadata comes back") }
        if let stored { try requireRoundTrip(of: .key(.zero, stored.state)) }
        var reader = ByteReader(input)
        guard let key = try? StateKey(Bytes(reader.take(Int(reader.byte())))),
            let record = try? StateRecord(key: key, value: Bytes(reader.rest))
        else { return metadata != nil || stored != nil }
        try requireRoundTrip(of: record)
        // Whatever a restore lets through, the rules must be able to work with.
        if case .key(_, let state) = record, state.lastOffset < .max {
            _ = try SeedInputs.decision(on: SeedInputs.assertions[0].json, at: state.lastOffset + 1, key: state)
        }
        return true
    }

    private static func requireRoundTrip(of record: StateRecord) throws {
        try require(try StateRecord(key: StateKey(record.key.bytes), value: record.value) == record, "state comes back")
    }
}
