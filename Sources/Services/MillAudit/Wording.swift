extension Range<Int64> {
    var spelled: String {
        lowerBound + 1 == upperBound ? "offset \(lowerBound)" : "offsets \(lowerBound) to \(upperBound - 1)"
    }
}

/// With zeros in front, so that a directory lists in order.
func zeroPadded(_ number: some BinaryInteger, to width: Int) -> String {
    String(repeating: "0", count: max(0, width - String(number).count)) + String(number)
}

extension String {
    /// A message that is worded to follow a colon, as a sentence of its own.
    var asSentence: String { prefix(1).uppercased() + dropFirst() + (last == "." ? "" : ".") }
}
