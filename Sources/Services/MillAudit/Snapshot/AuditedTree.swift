import MillEncoding

/// The signed tree whose records of one partition have been replayed. Only such leaves may later lack their segments.
struct AuditedTree: IndexPart {
    let size: Int64
    let root: Digest
    /// The leaves of the partition's segments that the next audit still has to read.
    let pending: [Range<Int64>]

    var json: Bytes {
        var json = JSONObjectWriter()
        json.add("size", size)
        json.add("root", root.hex)
        json.add("pending", array: pending.map { Bytes("[\($0.lowerBound),\($0.upperBound)]".utf8) })
        return json.finish()
    }
}

extension AuditedTree {
    init?(_ json: JSONValue) {
        guard let size = json["size"]?.natural, let root = json["root"]?.digest, let written = json["pending"]
        else { return nil }
        let pending = written.elements.compactMap { pair -> Range<Int64>? in
            let ends = pair.elements.compactMap(\.natural)
            return ends.count == 2 && ends[0] <= ends[1] ? ends[0]..<ends[1] : nil
        }
        self.init(size: size, root: root, pending: pending)
    }
}

extension AuditPosition {
    func next(of historyTopic: HistoryTopic) -> Int64 { historyTopic == .jobs ? nextJob : nextVerdict }
}
