import MillPortability

/// Wakes a waiting thread. A notification is remembered until someone waits, and several count as one.
package final class WakeupEvent: Sendable {
    /// An eventfd gives its count in one read. A pipe gives each notification, this many bytes of them at a time.
    private static let readBytesMax = 512

    private let descriptors: WakeupDescriptors

    package init(owning descriptors: WakeupDescriptors) { self.descriptors = descriptors }

    deinit { descriptors.closeBoth() }

    /// For a library that notifies: writing a nonzero 8-byte integer to it is a notification.
    package var descriptor: Int32 { descriptors.writing }
    /// For a library's own `poll`: it is readable from a notification until the next `wait`.
    package var polledDescriptor: Int32 { descriptors.reading }

    package func notify() { Self.notify(descriptor) }

    /// True if it was notified, false if the time ran out.
    @discardableResult
    package func wait(_ timeout: Duration) -> Bool {
        guard awaitInput(on: polledDescriptor, within: timeout) else { return false }
        return withUnsafeTemporaryAllocation(byteCount: Self.readBytesMax, alignment: 8) { room in
            var count = read(polledDescriptor, room.baseAddress, room.count)
            let wasNotified = count > 0
            while count == room.count { count = read(polledDescriptor, room.baseAddress, room.count) }
            return wasNotified
        }
    }

    /// Safe in a signal handler.
    package static func notify(_ descriptor: Int32) {
        var one: UInt64 = 1
        _ = write(descriptor, &one, MemoryLayout<UInt64>.size)
    }
}
