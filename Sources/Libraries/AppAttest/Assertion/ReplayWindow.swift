/// Which of a key's counters have been used: the highest, and those of the 64 below it.
package struct ReplayWindow: Equatable, Sendable {
    package enum Check: Equatable, Sendable {
        case new
        /// Unused, and this far below the highest.
        case unusedInWindow(by: UInt32)
        case used
        /// Too far below the highest to tell.
        case forgotten
    }

    /// What becomes of an assertion with that counter.
    package enum Judgement: Sendable { case inOrder, outOfOrder, replayed, stale }

    package static let remembered: UInt32 = 64

    package private(set) var highest: UInt32
    /// Bit `i` stands for the counter `highest - 1 - i`.
    package private(set) var usedBelow: UInt64

    package init(highest: UInt32, usedBelow: UInt64) {
        self.highest = highest
        self.usedBelow = usedBelow
    }

    package init(usedThrough counter: UInt32) {
        self.init(highest: counter, usedBelow: 0)
        useAll(through: counter)
    }

    package func check(of counter: UInt32) -> Check {
        guard counter < highest else { return counter == highest ? .used : .new }
        let distance = highest - counter
        guard distance <= Self.remembered else { return .forgotten }
        return usedBelow >> (distance - 1) & 1 == 1 ? .used : .unusedInWindow(by: distance)
    }

    /// `window` is how far below the highest an unused counter may be.
    package func judge(_ counter: UInt32, window: UInt32) -> Judgement {
        switch check(of: counter) {
        case .new: .inOrder
        case .unusedInWindow(let distance): distance <= window ? .outOfOrder : .stale
        case .used: .replayed
        case .forgotten: .stale
        }
    }

    // Swift's `<<` gives 0 for a shift of 64 or more, which clears the window when the counter jumps past it.
    package mutating func use(_ counter: UInt32) {
        if counter > highest {
            let distance = counter - highest
            (highest, usedBelow) = (counter, usedBelow << distance | 1 << (distance - 1))
        } else if counter < highest {
            usedBelow |= 1 << (highest - counter - 1)
        }
    }

    package mutating func useAll(through counter: UInt32) {
        highest = max(highest, counter)
        let existing = ~(UInt64.max << highest)
        usedBelow |= existing & UInt64.max << (counter == highest ? 0 : highest - counter - 1)
    }
}

/// The form in which `AttestedKey` holds it.
extension ReplayWindow {
    /// Numbers that it has no bit for are ignored.
    init(highest: UInt32, unused: [UInt32]) {
        self.init(usedThrough: highest)
        for counter in unused where counter < highest { usedBelow &= ~(1 << (highest - counter - 1)) }
    }

    func unused(within window: UInt32) -> [UInt32] {
        (highest - min(window, highest)..<highest).filter { judge($0, window: window) == .outOfOrder }
    }
}
