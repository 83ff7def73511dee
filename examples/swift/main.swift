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
    try await withAttestmillClient(AttestmillConfiguration(bootstrapServers: CommandLine.arguments[1])) { mill in
        try await serveHTTP(on: port, Backend(mill: mill).respond)
    }
} catch {
    quit("\(error)")
}
