import MillCommand
import MillCrypto
import MillEncoding
import MillMessages
import MillNamespace
import MillRules
import MillSystem

/// A checked policy file, and the key to sign it with.
struct PolicyDraft {
    /// A P-256 key in PEM is under 300 bytes; some files carry a certificate chain too.
    private static let keyFileBytesMax = 64 * 1024

    let policy: Policy
    private let key: P256PrivateKey?

    var revision: Int64 { policy.revision }

    init(path: String, keyPath: String?) throws { try self.init(PolicyFile.load(path), keyPath: keyPath) }

    init(_ policy: Policy, keyPath: String?) throws {
        self.policy = policy
        key = try keyPath.map { path in
            let text = String(decoding: try readTextFile(path, limit: Self.keyFileBytesMax), as: UTF8.self)
            guard let key = P256PrivateKey(pem: text) else {
                throw Failure(
                    .configuration,
                    "\(path) is not an unencrypted P-256 private key in PEM. Decrypt one on the way in with "
                        + "--sign <(openssl pkey -in KEY.pem)")
            }
            return key
        }
    }

    /// The signed job. Throws status 78 if the workers would refuse it, and warns of the keys that it would shut out.
    func job(for cluster: Cluster, after scan: PolicyScan) throws -> Bytes {
        var change = Job.PolicyChange(text: policy.text, partitions: try cluster.partitionCount())
        try scan.checkPartitionCount()
        change.signature = key?.sign(change.signedText(in: cluster.namespace)[...])
        let job = change.json(id: "policy-\(revision)")
        if scan.isComplete, let rejection = scan.rejection(of: job) {
            throw Failure(
                .configuration,
                "nothing was written, since the workers would refuse revision \(revision): "
                    + "\(rejection.reason.rawValue): \(rejection.detail)")
        }
        if let old = scan.partitionContext.inForce?.policy { warn(of: PolicyChanges(from: old, to: policy)) }
        return job
    }

    /// Returns when the broker has the job in every partition. A `watch` is told of each.
    func publish(_ job: Bytes, to cluster: Cluster, watch: VerdictWatch? = nil) throws {
        let count = try cluster.partitionCount()
        let writer = try watch?.writer ?? TopicWriter(cluster.connection, topic: .jobs)
        for partition in 0..<count {
            if let watch {
                try watch.send(job, key: nil, to: partition)
            } else {
                try writer.write(partition: partition, key: nil, value: job)
            }
        }
        try writer.finish()
        Logger.standard.info("wrote the policy to every partition", ["revision": revision, "partitions": count])
    }

    private func warn(of changes: PolicyChanges) {
        for appID in changes.droppedApps {
            Logger.standard.warning("this policy drops an app, whose proofs will be unknown_app", ["app_id": appID])
        }
        for (appID, environment) in changes.droppedEnvironments {
            Logger.standard.warning(
                "this policy drops an environment, whose proofs will be wrong_environment",
                ["app_id": appID, "environment": environment.rawValue])
        }
    }
}
