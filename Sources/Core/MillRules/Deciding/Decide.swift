import MillCrypto
import MillEncoding
import MillMessages

/// What a decision needs to know about its partition.
package struct PartitionContext: Sendable {
    package let namespace: Namespace
    /// The jobs topic's own count, which routes keys only until the first policy gives one.
    package let topicPartitions: Int32
    package var inForce: PolicyInForce?

    package init(namespace: Namespace, topicPartitions: Int32, inForce: PolicyInForce? = nil) {
        self.namespace = namespace
        self.topicPartitions = topicPartitions
        self.inForce = inForce
    }

    /// The rules by which the next job is read and decided.
    package var rules: Rules { inForce?.policy.rules ?? .one }
}

/// A policy asks for rules that a later release has. No verdict is right for it, or for any job after it.
package struct UnknownRules: Error, Equatable, Sendable {
    package let rules: Int64
    package let offset: Int64
}

/// The one function behind every verdict: a worker's, an audit's and `verify`'s.
///
/// The job must have been prepared under the partition's rules. `checked` holds signatures that a batch has already checked.
/// It saves time, and cannot change the result.
package func decide(
    _ job: PreparedJob, key: consuming KeyState?, in partitionContext: PartitionContext, checked: SignatureResults = []
) throws(UnknownRules) -> Decision {
    try decide(job, keyState: key ?? .unknown, in: partitionContext, checked: checked)
}

/// The same with `KeyState.unknown` in place of nil, since Swift copies a large value into and out of an optional.
package func decide(
    _ job: PreparedJob, keyState: consuming KeyState, in partitionContext: PartitionContext, checked: SignatureResults
) throws(UnknownRules) -> Decision {
    precondition(job.identity.rules == partitionContext.rules, "a job that was read under other rules")
    var decision = Decision(startingOn: job, key: keyState, checked: checked)
    try decision.decide(job.request, in: partitionContext)
    return consume decision
}
