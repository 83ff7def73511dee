// Just enough HTTP, on loopback, for the example to need no other package. Use your own framework in its place.

import Foundation

typealias Response = (status: Int, text: String)

struct Request {
    var path = ""
    var headers: [String: String] = [:]
    var body = Data()

    /// A header by its name in lower case, or else empty.
    subscript(name: String) -> String { headers[name] ?? "" }
}

func serveHTTP(on port: UInt16, _ respond: @escaping @Sendable (Request) async -> Response) async throws {
    signal(SIGPIPE, SIG_IGN)
    let (listener, size) = (socket(AF_INET, Int32(SOCK_STREAM.rawValue), 0), socklen_t(MemoryLayout<sockaddr>.size))
    var (address, reuse) = (sockaddr_in(), Int32(1))
    (address.sin_family, address.sin_port) = (sa_family_t(AF_INET), port.bigEndian)
    address.sin_addr.s_addr = inet_addr("127.0.0.1")
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &reuse, 4)
    guard bind(listener, [unsafeBitCast(address, to: sockaddr.self)], size) == 0, listen(listener, SOMAXCONN) == 0
    else { throw POSIXError(POSIXErrorCode(rawValue: errno) ?? .EIO) }
    FileHandle.standardOutput.write(Data("Listening on http://127.0.0.1:\(port)\n".utf8))

    let (requests, arrivals) = AsyncStream.makeStream(of: (Request, FileHandle).self)
    Thread.detachNewThread {
        while true {
            guard case let descriptor = accept(listener, nil, nil), descriptor >= 0 else { continue }
            let connection = FileHandle(fileDescriptor: descriptor, closeOnDealloc: true)
            Thread.detachNewThread {
                if let request = try? Request(from: connection) { arrivals.yield((request, connection)) }
            }
        }
    }
    for await (request, connection) in requests {
        Task {
            let (status, text) = await respond(request)
            try connection.write(contentsOf: Data("HTTP/1.0 \(status) \r\n\r\n\(text)\n".utf8))
            try connection.close()
        }
    }
}

extension Request {
    private static let bytesMax = 64 * 1024

    /// Nil unless it is a POST, and not too large.
    fileprivate init?(from connection: FileHandle) throws {
        var head = Data()
        while head.suffix(4) != Data("\r\n\r\n".utf8) {
            guard head.count < Self.bytesMax, let byte = try connection.read(upToCount: 1), !byte.isEmpty else {
                return nil
            }
            head += byte
        }
        let lines = String(decoding: head, as: UTF8.self).components(separatedBy: "\r\n")
        guard case let words = lines[0].split(separator: " "), words.count == 3, words[0] == "POST" else { return nil }
        path = String(words[1])
        for field in lines.dropFirst().map({ $0.split(separator: ":", maxSplits: 1) }) where field.count == 2 {
            headers[field[0].lowercased()] = field[1].trimmingCharacters(in: .whitespaces)
        }
        guard let length = Int(headers["content-length"] ?? "0"), (0...Self.bytesMax).contains(length) else {
            return nil
        }
        body = try connection.read(upToCount: length) ?? Data()
    }
}
