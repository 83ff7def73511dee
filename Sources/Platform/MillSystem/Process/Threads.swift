import MillPortability
// Whoever imports this module gets the threads too.
@_exported import MillThreads

// A library throws when the system has no thread or descriptor for it. The program ends, and names the limit to raise.

extension Thread {
    @discardableResult
    package static func spawn(_ name: String, _ body: sending @escaping () -> Void) -> Thread {
        do {
            return try Thread(starting: name, body)
        } catch {
            Resource.threads.end(failingTo: "start the thread \(name)", code: error.code)
        }
    }
}

extension WakeupEvent {
    package convenience init() {
        do {
            self.init(owning: try .open())
        } catch {
            Resource.openFiles.end(failingTo: "make an eventfd", code: error.code)
        }
    }
}

extension Inbox {
    package convenience init(empty: Buffer) { self.init(empty: empty, notifying: WakeupEvent()) }
}

extension Inbox where Buffer: RangeReplaceableCollection {
    package convenience init() { self.init(empty: Buffer()) }
}
