import MillCrypto
import MillEncoding
import MillMessages

extension Decision {
    mutating func changePolicy(_ change: Job.PolicyChange, in partitionContext: PartitionContext) throws(Rejection) {
        let current = partitionContext.inForce
        if change.text == current?.policy.text {
            verdict.outcome = .applied
            return
        }
        // Checked before `rules`, or anyone could stop a partition whose policy has `admin_keys`.
        try requireSignature(on: change, by: current?.policy.adminKeys ?? [], in: partitionContext.namespace)
        let offered = try decodingPolicy { () throws(DecodingFailure) in
            try PolicyHeader.parseRevision(change.text).revision
        }
        if let revision = current?.policy.revision, offered <= revision {
            throw Rejection(
                .stalePolicy, "Revision \(offered) is not above \(revision), which is in force; raise 'revision'.")
        }
        let header = try decodingPolicy { () throws(DecodingFailure) in try PolicyHeader(parsing: change.text) }
        let rules = job.rules.rawValue
        if header.rules < rules {
            throw Rejection(
                .stalePolicy,
                "Its 'rules' are \(header.rules), but \(rules) are in force and rules never go back; set 'rules' to \(rules)."
            )
        }
        guard header.rules <= Policy.rulesKnown else {
            unknownRules = header.rules
            return
        }
        let policy = try decodingPolicy { () throws(DecodingFailure) in try Policy(parsing: change.text) }
        if let partitions = current?.partitions, change.partitions != partitions {
            throw Rejection(
                .malformedJob, "'partitions' is \(change.partitions), but a namespace keeps its \(partitions) for life."
            )
        }
        verdict.outcome = .applied
        verdict.policy = policy.revision
        self.policy = PolicyInForce(policy, partitions: change.partitions)
    }

    private func requireSignature(
        on change: Job.PolicyChange, by admins: [P256PublicKey], in namespace: Namespace
    ) throws(Rejection) {
        guard !admins.isEmpty else { return }
        guard let signature = change.signature else {
            throw Rejection(
                .notPermitted, "The policy in force has 'admin_keys', so the next needs a signature; use --sign.")
        }
        let digest = SHA256.hash(change.signedText(in: namespace)[...])
        guard admins.contains(where: { SignatureCheck(key: $0, digest: digest, signature: signature[...]).check() })
        else {
            throw Rejection(
                .notPermitted,
                "The signature is not by one of the 'admin_keys' in force, for this namespace and partition count.")
        }
    }

    private func decodingPolicy<Read>(_ read: () throws(DecodingFailure) -> Read) throws(Rejection) -> Read {
        do {
            return try read()
        } catch {
            throw Rejection(.malformedJob, "In 'policy': \(error.detail)")
        }
    }
}
