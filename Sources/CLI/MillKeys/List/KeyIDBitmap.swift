import MillMessages

/// A set of key IDs in fixed memory: a Bloom filter whose one hash is the start of the ID. It may hold IDs that were
/// never inserted.
struct KeyIDBitmap {
    /// 512 KiB. The most jobs that a running worker leaves after a checkpoint set 6% of the bits.
    private static let prefixBits = 22

    /// Empty until the first ID.
    private var words: [UInt64] = []

    mutating func insert(_ id: KeyID) {
        if words.isEmpty { words = Array(repeating: 0, count: (1 << Self.prefixBits) / UInt64.bitWidth) }
        let (word, bit) = Self.place(of: id)
        words[word] |= bit
    }

    func mayContain(_ id: KeyID) -> Bool {
        let (word, bit) = Self.place(of: id)
        return !words.isEmpty && words[word] & bit != 0
    }

    private static func place(of id: KeyID) -> (word: Int, bit: UInt64) {
        let prefix = Int(id.leadingNumber >> (UInt64.bitWidth - prefixBits))
        return (prefix / UInt64.bitWidth, 1 << (prefix % UInt64.bitWidth))
    }
}
