import MillEncoding

/// From the system's generator, so fit for a challenge.
package func randomBytes(_ count: Int) -> Bytes {
    var bytes = Bytes()
    while bytes.count < count { bytes.append(bigEndian: UInt64.random(in: .min ... .max)) }
    return Bytes(bytes.prefix(count))
}
