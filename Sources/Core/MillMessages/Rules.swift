/// A version of the verdict rules, as a policy's `rules` names it. A released version never changes, so that every
/// history replays to the verdicts that it got. docs/policy.md lists the differences, and each is a comparison with one
/// of these cases.
package enum Rules: Int64, CaseIterable, Comparable, Sendable {
    case one = 1
    case two

    package static var latest: Rules { .two }

    package static func < (left: Rules, right: Rules) -> Bool { left.rawValue < right.rawValue }
}
