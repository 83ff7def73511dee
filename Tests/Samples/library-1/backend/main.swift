import AttestmillClient
import Foundation

func quit(_ message: String) -> Never {
    FileHandle.standardError.write(Data("\(message)\n".utf8))
    exit(1)
}

guard CommandLine.arguments.count == 3, let port = UInt16(CommandLine.arguments[2]) else {
    quit("Usage: example-backend BOOTSTRAP_SERVERS PORT")
}
do {
    let backend = Backend(mill: try await AttestmillClient(.init(bootstrapServers: CommandLine.arguments[1])))
    try await serveHTTP(on: port, backend.respond)
} catch {
    quit("\(error)")
}
