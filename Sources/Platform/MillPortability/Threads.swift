// The pointers that pthread passes to a callback are optional on Linux and not on macOS, so each is cast.

/// Runs `body` on a new thread, which the caller must join or detach.
package func startThread(named name: String, stackBytes: Int, _ body: sending @escaping () -> Void)
    throws(SystemError) -> pthread_t
{
    var attributes = pthread_attr_t()
    pthread_attr_init(&attributes)
    defer { pthread_attr_destroy(&attributes) }
    pthread_attr_setstacksize(&attributes, stackBytes)

    #if canImport(Darwin)
        var handle: pthread_t?
    #else
        var handle = pthread_t()
    #endif
    let start = Unmanaged.passRetained(ThreadStart(name: name, body: body))
    let code = pthread_create(
        &handle, &attributes,
        { start in
            if let start = start as UnsafeMutableRawPointer? {
                Unmanaged<ThreadStart>.fromOpaque(start).takeRetainedValue().run()
            }
            return nil
        }, start.toOpaque())
    guard code == 0, let handle = handle as pthread_t? else {
        start.release()
        throw SystemError(code: code)
    }
    return handle
}

/// A slot in which each thread may keep one retained object, which is released when that thread ends.
package func makeThreadLocalSlot() throws(SystemError) -> pthread_key_t {
    var slot = pthread_key_t()
    let code = pthread_key_create(&slot) { object in
        if let object = object as UnsafeMutableRawPointer? { Unmanaged<AnyObject>.fromOpaque(object).release() }
    }
    guard code == 0 else { throw SystemError(code: code) }
    return slot
}

private final class ThreadStart {
    /// Linux's limit on the name that `top -H` and debuggers show.
    private static let nameBytesMax = 15

    private let name: String
    private let body: () -> Void

    init(name: String, body: @escaping () -> Void) {
        self.name = name
        self.body = body
    }

    func run() {
        setName()
        body()
    }

    private func setName() {
        #if canImport(Darwin)
            _ = pthread_setname_np(name)
        #else
            let file = open("/proc/thread-self/comm", O_WRONLY | O_CLOEXEC)
            guard file >= 0 else { return }
            _ = write(file, name, min(name.utf8.count, Self.nameBytesMax))
            close(file)
        #endif
    }
}
