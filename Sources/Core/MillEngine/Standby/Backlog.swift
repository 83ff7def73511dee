import MillRules

/// A queue of what a standby holds, in the order of the jobs, with its size in memory.
struct Backlog<Element: BacklogElement> {
    /// Change an element only in ways that leave its size as it is.
    var elements: ArraySlice<Element> = []
    private(set) var byteCount = 0

    mutating func append(_ element: Element) {
        elements.append(element)
        byteCount += element.byteCount
    }

    /// Usually it is the oldest. Otherwise this is a binary search.
    func index(ofJob offset: Int64) -> Int? {
        var range = elements.indices
        if elements.first?.offset == offset { return range.lowerBound }
        while !range.isEmpty {
            let middle = (range.lowerBound + range.upperBound) / 2
            if elements[middle].offset == offset { return middle }
            range = elements[middle].offset < offset ? middle + 1..<range.upperBound : range.lowerBound..<middle
        }
        return nil
    }

    @discardableResult
    mutating func remove(at index: Int) -> Element {
        let element = index == elements.startIndex ? elements.removeFirst() : elements.remove(at: index)
        byteCount -= element.byteCount
        return element
    }

    mutating func removeFirst(while shouldRemove: (Element) -> Bool) {
        while let oldest = elements.first, shouldRemove(oldest) { remove(at: elements.startIndex) }
    }
}

protocol BacklogElement {
    /// The job's.
    var offset: Int64 { get }
    var byteCount: Int { get }
}

extension HeldVerdict: BacklogElement {}

extension Backlog<HeldVerdict> {
    /// For those that have come since the last call.
    mutating func startClocks(at now: Duration) {
        for index in elements.indices.reversed() {
            guard elements[index].heldSince == nil else { return }
            elements[index].heldSince = now
        }
    }
}

/// A receipt or its tombstone, which a standby has decided and not written.
struct HeldReceipt: BacklogElement {
    let offset: Int64
    let change: Decision.ReceiptChange

    var byteCount: Int {
        guard case .keep(let record) = change else { return HeldVerdict.overheadBytes }
        return record.receipt.count + HeldVerdict.overheadBytes
    }
}
