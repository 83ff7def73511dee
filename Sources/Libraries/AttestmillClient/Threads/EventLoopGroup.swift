import MillPortability
import MillThreads
import Synchronization

/// The event loops of one client and its streams. Each runs until its mailbox is closed, or the group shuts down.
final class EventLoopGroup: Sendable {
    private enum Phase: Comparable {
        case running
        /// No message is taken, and each loop ends once it is not busy.
        case draining
        case stopping
    }

    private struct State {
        var phase = Phase.running
        /// For each loop that is still connecting, what fails its start. It cannot be interrupted, so a shutdown leaves
        /// it to end by itself.
        var connecting: [ObjectIdentifier: @Sendable () -> Void] = [:]
        /// One for each loop that has connected, until its thread has closed its clients.
        var wakeups: [WakeupEvent] = []
        var waiters: [CheckedContinuation<Void, Never>] = []
    }

    private let state = Mutex(State())

    var isRunning: Bool { state.withLock { $0.phase == .running } }

    func open<Loop: EventLoop>(_: Loop.Type, _ options: Loop.Options) async throws
        -> (mailbox: Mailbox<Loop.Message>, result: Loop.StartupResult)
    {
        let startup = Promise<Loop.StartupResult>()
        let mailbox = Mailbox<Loop.Message>(empty: [], notifying: try join(startup))
        do {
            try MillThreads.Thread(starting: "attestmill") {
                self.run(Loop.self, options, mailbox, startup)
                // Only now: the loop's clients write to `wakeup` until they are destroyed.
                self.leave(mailbox.wakeup)
            }
        } catch {
            leave(mailbox.wakeup)
            throw AttestmillError(.unavailable, "Cannot start a thread: \(error).", cause: error)
        }
        return (mailbox, try await startup.value)
    }

    /// Under the lock, so that a loop that has seen the shutdown has every message that it will ever get.
    func post<Message>(_ message: Message, to mailbox: Mailbox<Message>) throws(AttestmillError) {
        try state.withLock { state throws(AttestmillError) in
            guard state.phase == .running else { throw .shutDown }
            mailbox.post(message)
        }
    }

    /// Returns when every loop that had connected has closed its clients. Cancelling the task stops the loops that are still busy.
    func shutdown() async {
        advance(to: .draining)
        await withTaskCancellationHandler {
            await withCheckedContinuation { waiter in
                let hasEnded = state.withLock { state in
                    if !state.wakeups.isEmpty { state.waiters.append(waiter) }
                    return state.wakeups.isEmpty
                }
                if hasEnded { waiter.resume() }
            }
        } onCancel: {
            advance(to: .stopping)
        }
    }

    private func advance(to phase: Phase) {
        let connecting = state.withLock { state in
            state.phase = max(state.phase, phase)
            for wakeup in state.wakeups { wakeup.notify() }
            return state.connecting
        }
        for failStart in connecting.values { failStart() }
    }

    private func join(_ startup: Promise<some Sendable>) throws(AttestmillError) -> WakeupEvent {
        let wakeup: WakeupEvent
        do {
            wakeup = WakeupEvent(owning: try .open())
        } catch {
            throw AttestmillError(.unavailable, "Cannot open a file descriptor: \(error).", cause: error)
        }
        try state.withLock { state throws(AttestmillError) in
            guard state.phase == .running else { throw .shutDown }
            state.connecting[ObjectIdentifier(wakeup)] = { startup.settle(.failure(AttestmillError.shutDown)) }
        }
        return wakeup
    }

    /// False if a shutdown has begun meanwhile, which fails the loop's start.
    private func noteConnected(_ wakeup: WakeupEvent) -> Bool {
        state.withLock { state in
            guard state.phase == .running else { return false }
            state.connecting[ObjectIdentifier(wakeup)] = nil
            state.wakeups.append(wakeup)
            return true
        }
    }

    private func leave(_ wakeup: WakeupEvent) {
        let waiters: [CheckedContinuation<Void, Never>] = state.withLock { state in
            state.connecting[ObjectIdentifier(wakeup)] = nil
            state.wakeups.removeAll { $0 === wakeup }
            guard state.wakeups.isEmpty else { return [] }
            defer { state.waiters = [] }
            return state.waiters
        }
        for waiter in waiters { waiter.resume() }
    }

    /// Not inlined, so that the loop has been destroyed when it returns.
    @inline(never)
    private func run<Loop: EventLoop>(
        _: Loop.Type, _ options: Loop.Options, _ mailbox: Mailbox<Loop.Message>, _ startup: Promise<Loop.StartupResult>
    ) {
        let loop: Loop
        do {
            loop = try Loop(options, notifying: mailbox.wakeup)
        } catch {
            startup.settle(.failure(error))
            return
        }
        defer { loop.stop() }
        guard noteConnected(mailbox.wakeup), startup.settle(.success(loop.startupResult)) else { return }
        while !mailbox.isClosed {
            let phase = state.withLock { $0.phase }
            let sleep = loop.work(on: mailbox.take())
            if phase == .stopping || phase == .draining && !loop.isBusy { return }
            mailbox.wakeup.wait(sleep)
        }
    }
}
