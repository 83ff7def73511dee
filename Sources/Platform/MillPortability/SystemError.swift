/// A call to the system failed.
package struct SystemError: Error, Equatable, CustomStringConvertible {
    /// An `errno` value.
    package let code: Int32

    package var description: String { String(cString: strerror(code)) }
}
