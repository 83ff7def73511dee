/// A C function of any library that this process has loaded. `Signature` must be its `@convention(c)` type.
package func loadedFunction<Signature>(_ name: String, as signature: Signature.Type) -> Signature? {
    // RTLD_DEFAULT, a macro that Swift does not import.
    #if canImport(Darwin)
        let everyLibrary = UnsafeMutableRawPointer(bitPattern: -2)
    #else
        let everyLibrary: UnsafeMutableRawPointer? = nil
    #endif
    return dlsym(everyLibrary, name).map { unsafeBitCast($0, to: signature) }
}
