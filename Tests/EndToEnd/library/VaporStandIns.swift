// As much of Vapor 4 as examples/vapor uses, so that its use of the client is type-checked. Nothing here is ever called.

@_exported import Foundation

public enum HTTPStatus: Sendable { case badRequest, forbidden, internalServerError, serviceUnavailable }

public struct Abort: Error {
    public init(_ status: HTTPStatus, reason: String? = nil) {}
}

public struct ByteBuffer {}

extension [UInt8] {
    public init(buffer: ByteBuffer) { self = [] }
}

public struct EventLoopFuture<Value> {
    let value: Value

    public func get() async throws -> Value { value }
}

public struct Request: Sendable {
    public struct Headers: Sendable {
        public func first(name: String) -> String? { nil }
    }

    public struct Body: Sendable {
        public func collect(max: Int?) -> EventLoopFuture<ByteBuffer?> { EventLoopFuture(value: nil) }
    }

    public struct Logger: Sendable {
        public func error(_ message: String) {}
        public func notice(_ message: String) {}
    }

    public enum Method: String, Sendable { case post = "POST" }

    public let headers: Headers
    public let body: Body
    public let logger: Logger
    public let method: Method
    public let url: (path: String, query: String?)
}

public struct Response {}

public struct Application {}

public protocol AsyncResponder: Sendable {
    func respond(to request: Request) async throws -> Response
}

public protocol AsyncMiddleware: Sendable {
    func respond(to request: Request, chainingTo next: any AsyncResponder) async throws -> Response
}

public protocol LifecycleHandler: Sendable {
    func shutdownAsync(_ application: Application) async
}
