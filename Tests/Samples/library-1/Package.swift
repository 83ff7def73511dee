// swift-tools-version: 6.3
import PackageDescription

let package = Package(
    name: "server",
    dependencies: [.package(url: "URL", branch: "main")],
    targets: [.executableTarget(name: "server", dependencies: [.product(name: "AppAttest", package: "attestmill")])]
)
