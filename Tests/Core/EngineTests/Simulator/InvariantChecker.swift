import AttestmillClient
import MillEngine
import MillMessages
import MillRules

/// Holds what workers have done against the uninterrupted run. It knows of outcomes, and nothing of the protocol's steps.
struct InvariantChecker {
    let history: History
    let broker: MemoryBroker

    private var written: MemoryBroker.Partition { broker[history.partition] }

    /// Every copy of a verdict is the right bytes, and each job below `offset` has one, and its receipt.
    func checkAnswers(below offset: Int64) throws {
        for verdict in written.verdicts where verdict.json != history.entry(at: verdict.offset)?.verdict {
            let expected = history.entry(at: verdict.offset)?.verdict ?? []
            throw violation(
                "a wrong verdict: \(String(decoding: verdict.json, as: UTF8.self)) "
                    + "for \(String(decoding: expected, as: UTF8.self))")
        }
        try checkNoneIsMissing(below: offset)
    }

    /// Whoever goes on from a checkpoint or a key's version never writes what belongs to the jobs before it.
    func checkAnswersBehindState() throws {
        var covered = written.highestCheckpoint
        for record in written.state.records where record.value != nil {
            if case .key(let version) = try StateKey(record.key) { covered = max(covered, version.lastOffset + 1) }
        }
        try checkNoneIsMissing(below: covered)
    }

    func checkNoneIsMissing(below offset: Int64, withReceipts: Bool = true) throws {
        let answered = Set(written.verdicts.lazy.map(\.offset))
        for entry in history.entries where entry.job.offset < offset {
            guard let decision = entry.decision else { continue }
            guard answered.contains(entry.job.offset) else { throw violation("job \(entry.job.offset) has no verdict") }
            guard !withReceipts || (decision.receipt.map(broker.receipts.contains) ?? true) else {
                throw violation("the receipt of job \(entry.job.offset) was never written")
            }
        }
    }

    /// The client's stream, which drops repeats by the highest offset so far, hands on each job's verdict once and in
    /// order. That holds only if the first copies are in order.
    func checkWhatAReaderSees() throws {
        var bookmark = AttestmillBookmark(topic: "verdicts", nextRecords: [0])
        let seen = written.verdicts.enumerated()
            .filter { bookmark.pass(0, record: Int64($0.offset), job: $0.element.offset) }.map(\.element.offset)
        let decided = history.entries.filter { $0.decision != nil }.map(\.job.offset)
        guard seen == decided else { throw violation("a reader saw the verdicts of \(seen), and not of \(decided)") }
    }

    /// Whoever wrote a state record, and however late, it is true of its offset.
    func checkStateRecords() throws {
        for record in written.stateWritten {
            let isTrue =
                switch record {
                case .key(let id, let state): state == history.state(of: id, below: state.lastOffset + 1)
                case .checkpoint(let checkpoint):
                    checkpoint.keyCount == history.keyCount(below: checkpoint.offset)
                        && checkpoint.policyRevision == history.policyRevision(below: checkpoint.offset)
                case .policy, .gap: true
                }
            guard isTrue else { throw violation("a false state record: \(record)") }
        }
    }

    /// A store that is served from has lost no change below its checkpoint, nor gone back behind `floor`.
    func check(_ store: any SimulatedStore, reaches floor: Int64) throws {
        let offset = try store.metadata()?.checkpoint?.offset ?? 0
        guard offset >= floor else { throw violation("a restore went back to \(offset), from checkpoint \(floor)") }
        for id in history.keyIDs {
            guard let expected = history.state(of: id, below: offset), !expected.isForgotten(at: offset) else {
                continue
            }
            guard let found = try store.state(of: id), found.lastOffset >= expected.lastOffset else {
                throw violation("a store at \(offset) lacks the change that job \(expected.lastOffset) made")
            }
        }
    }

    /// A store that held more would lose nothing itself, but would write checkpoints that nobody else can restore from.
    func checkHoldsOnlyWhatWasWritten(_ store: any SimulatedStore) throws {
        for id in history.keyIDs {
            guard let held = try store.state(of: id), !written.stateWritten.contains(.key(id, held)) else { continue }
            throw violation("a store holds version \(held.lastOffset) of a key, which the state topic never had")
        }
    }

    /// The next restore from this disk reads on from its position, so it would never find what is obsolete before that.
    func checkNothingIsOverlooked(by store: any SimulatedStore) throws {
        guard let position = try store.metadata()?.statePosition else { return }
        var topic = written.state
        topic.compact()
        for record in topic.records where record.offset < position {
            guard case .key(let version) = try StateKey(record.key), let held = try store.state(of: version.id) else {
                continue
            }
            guard version.lastOffset == held.lastOffset else {
                throw violation(
                    "a store has passed version \(version.lastOffset) of a key, but holds \(held.lastOffset)")
            }
        }
    }

    /// Once a worker has read the state topic to its end, no obsolete record is left, so an erased key's data is gone.
    func checkTidiness() throws {
        for record in try broker.liveState(of: history.partition) {
            let isCurrent =
                switch record {
                case .key(let id, let state):
                    history.state(of: id).map { $0 == state || $0.isForgotten(at: history.end) } ?? false
                case .checkpoint(let checkpoint): checkpoint.offset == history.end
                case .policy, .gap: true
                }
            guard isCurrent else { throw violation("an outlived record stays in the state topic: \(record.key)") }
        }
        for id in history.keyIDs where history.state(of: id)?.status == .erased {
            guard broker.receipts.last(where: { $0.keyID == id }) == .erase(id) else {
                throw violation("an erased key still has a receipt")
            }
        }
    }

    func violation(_ description: String) -> Violation { Violation("partition \(history.partition): \(description)") }
}

extension Decision.ReceiptChange {
    fileprivate var keyID: KeyID {
        switch self {
        case .keep(let record): record.keyID
        case .erase(let id): id
        }
    }
}
