import MillEncoding
import MillMessages

/// The replayed proofs that were accepted, and how many of them show less than that word suggests.
package struct AcceptedProofs: Equatable, Sendable {
    /// Far above a backend's delay or a clock's drift, and far below what backdating needs.
    static let defaultSkewMax = Duration.seconds(3600)

    package private(set) var total: Int64 = 0
    package private(set) var imported: Int64 = 0
    private(set) var underTestRoot: Int64 = 0
    package private(set) var skewed: Int64 = 0

    mutating func add(_ verdict: Verdict, isSkewed: Bool) {
        total += 1
        if isSkewed { skewed += 1 }
        for flag in verdict.flags {
            if flag == .imported { imported += 1 }
            if flag == .testRoot { underTestRoot += 1 }
        }
    }

    mutating func add(_ other: AcceptedProofs) {
        total += other.total
        imported += other.imported
        underTestRoot += other.underTestRoot
        skewed += other.skewed
    }

    func write(to json: inout JSONObjectWriter) {
        json.add("accepted", total)
        json.add("imported", imported)
        json.add("test_root", underTestRoot)
        json.add("skewed", skewed)
    }

    func caveats(skewMax: Duration?) -> [(name: String, count: Int64, meaning: String)] {
        let bound = skewMax.map(\.exactlySpelled) ?? "an hour"
        return [
            ("on imported keys", imported, "the operator vouches for the key; Apple's proof of it is not on record"),
            ("under a test root", underTestRoot, "a root that the policy names vouches for the key, and not Apple"),
            ("skewed", skewed, "judged as of a time over \(bound) from when the job was recorded"),
        ]
    }
}

extension Duration {
    /// In the largest unit that divides it, as an option takes it.
    fileprivate var exactlySpelled: String {
        let milliseconds = Int64((self / .milliseconds(1)).rounded())
        let units: [(name: String, length: Int64)] = [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000)]
        return units.first { milliseconds % $0.length == 0 }.map { "\(milliseconds / $0.length)\($0.name)" }
            ?? "\(milliseconds)ms"
    }
}
