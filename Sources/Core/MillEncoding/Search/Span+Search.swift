extension Span<UInt8> {
    /// Whether these bytes have `pattern` anywhere. It is Knuth, Morris and Pratt's search, whose time is linear whatever
    /// the two hold: a phone chooses what is searched.
    package func contains(_ pattern: Span<UInt8>) -> Bool {
        guard !pattern.isEmpty else { return true }
        guard let start = firstCandidate(for: pattern, from: 0) else { return false }
        if extracting(start..<start + pattern.count).hasSameBytes(as: pattern) { return true }
        return withUnsafeTemporaryAllocation(of: UInt32.self, capacity: pattern.count) { borders in
            // `borders[n]` is the length of the longest proper prefix of `pattern[...n]` that is also its suffix.
            func extend(_ matched: Int, by byte: UInt8) -> Int {
                var matched = matched
                while matched > 0, pattern[matched] != byte { matched = Int(borders[matched - 1]) }
                return pattern[matched] == byte ? matched + 1 : 0
            }
            borders[0] = 0
            for end in 1..<pattern.count { borders[end] = UInt32(extend(Int(borders[end - 1]), by: pattern[end])) }

            var (index, matched) = (start, 0)
            while matched < pattern.count, index < count {
                if matched == 0 {
                    guard let candidate = firstCandidate(for: pattern, from: index) else { return false }
                    index = candidate
                }
                matched = extend(matched, by: self[index])
                index += 1
            }
            return matched == pattern.count
        }
    }

    /// The first place from `start` on where the pattern's first and last bytes both fit. It tries eight at a time.
    private func firstCandidate(for pattern: Span<UInt8>, from start: Int) -> Int? {
        let reach = pattern.count - 1
        let (first, last) = (pattern[0], pattern[reach])
        let ones: UInt64 = 0x0101_0101_0101_0101
        func word(at index: Int) -> UInt64 {
            UInt64(littleEndian: bytes.unsafeLoadUnaligned(fromByteOffset: index, as: UInt64.self))
        }
        var index = start
        while index + reach + 8 <= count {
            let differences =
                (word(at: index) ^ (ones &* UInt64(first))) | (word(at: index + reach) ^ (ones &* UInt64(last)))
            // The lowest bit that is set lies in the lowest byte of `differences` that is zero.
            let zeros = (differences &- ones) & ~differences & (ones << 7)
            if zeros != 0 { return index + zeros.trailingZeroBitCount / 8 }
            index += 8
        }
        while index + reach < count {
            if self[index] == first, self[index + reach] == last { return index }
            index += 1
        }
        return nil
    }
}
