import AttestmillClient
import MillFixtures
import XCTest

final class BookmarkTests: XCTestCase {
    /// Workers take over from earlier checkpoints while their predecessors still write, and offsets have gaps.
    func testEachVerdictPassesOnceAndInOrderWhateverTheWorkersRepeat() {
        for seed in UInt64(0)..<200 {
            var random = SeededRandom(seed: seed)
            let jobs = (Int64(0)..<120).filter { _ in Int.random(in: 0..<4, using: &random) > 0 }
            var bookmark = AttestmillBookmark(topic: "verdicts", nextRecords: [0, 0])
            var (workers, passed) = ([[0], [0]], [[Int64](), []])
            while let partition = (0..<2).filter({ workers[$0].max()! < jobs.count }).randomElement(using: &random) {
                if Int.random(in: 0..<40, using: &random) == 0 {
                    workers[partition].append(Int.random(in: 0...workers[partition].max()!, using: &random))
                }
                let worker = workers[partition].indices.randomElement(using: &random)!
                let offset = jobs[workers[partition][worker]]
                workers[partition][worker] += 1
                if bookmark.pass(Int32(partition), record: 0, job: offset) { passed[partition].append(offset) }
            }
            XCTAssertEqual(passed, [jobs, jobs], "seed \(seed)")
        }
    }
}
