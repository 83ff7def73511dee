// As much of Apple's SDK as examples/ios uses. Types that Foundation has too are hidden by these.

import Foundation

/// The phone that the stand-ins act on.
enum Phone {
    nonisolated(unsafe) static var keysMade = 0
    /// Signing fails so with each key up to this number.
    nonisolated(unsafe) static var fault: (code: DCError.Code, lastKey: Int)?
    nonisolated(unsafe) static var defaults: [String: Any] = [:]
    nonisolated(unsafe) static var time: TimeInterval = 1_800_000_000
}

struct DCError: Error {
    enum Code { case invalidKey, invalidInput, unknownSystemFailure, serverUnavailable }

    let code: Code
}

struct DCAppAttestService {
    static let shared = DCAppAttestService()

    let isSupported = true

    func generateKey() async throws -> String {
        Phone.keysMade += 1
        return String(Phone.keysMade)
    }

    func attestKey(_ id: String, clientDataHash: Data) async throws -> Data { clientDataHash }

    func generateAssertion(_ id: String, clientDataHash: Data) async throws -> Data {
        if let fault = Phone.fault, Int(id)! <= fault.lastKey { throw DCError(code: fault.code) }
        return clientDataHash
    }
}

enum SHA256 {
    static func hash(data: Data) -> [UInt8] { Array(data.prefix(32)) }
}

struct Date {
    let timeIntervalSince1970 = Phone.time
}

struct UserDefaults {
    static let standard = UserDefaults()

    func object(forKey name: String) -> Any? { Phone.defaults[name] }
    func data(forKey name: String) -> Data? { Phone.defaults[name] as? Data }
    func set(_ value: Any?, forKey name: String) { Phone.defaults[name] = value }
}

struct URLRequest {
    let url: URL
    var httpMethod: String?
    var httpBody: Data?
    var allHTTPHeaderFields: [String: String]?

    mutating func setValue(_ value: String, forHTTPHeaderField name: String) { allHTTPHeaderFields?[name] = value }
}

struct HTTPURLResponse {
    let statusCode = 200

    func value(forHTTPHeaderField name: String) -> String? { nil }
}

/// A backend that says which key signed the request.
struct URLSession {
    static let shared = URLSession()

    func data(for request: URLRequest) async throws -> (Data, Any) {
        let answer = request.allHTTPHeaderFields?["Attest-Key"].map { "signed by key \($0)" } ?? "unsigned"
        return (Data(answer.utf8), HTTPURLResponse())
    }
}
