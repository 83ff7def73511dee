// swift-tools-version: 6.3

import PackageDescription

// Module names are global in a dependent's build, so ours carry a prefix: Vapor already brings a `Crypto`.

/// Xcode silences a dependency's warnings, and refuses to build one that also makes errors of them.
let onLinux = BuildSettingCondition.when(platforms: [.linux])
let strict: [SwiftSetting] = [.treatAllWarnings(as: .error, onLinux)]

/// `brew` is for those that the libraries need. The program runs only on Linux.
func system(_ name: String, pkgConfig: String, apt: String, brew: String? = nil) -> Target {
    .systemLibrary(name: name, pkgConfig: pkgConfig, providers: [.apt([apt])] + (brew.map { [.brew([$0])] } ?? []))
}

func module(_ name: String, _ uses: [Target.Dependency] = [], path: String? = nil) -> Target {
    .target(name: name, dependencies: uses, path: path, swiftSettings: strict)
}

func program(_ name: String, _ uses: [Target.Dependency], path: String? = nil) -> Target {
    .executableTarget(name: name, dependencies: uses + ["CMillAllocator"], path: path, swiftSettings: strict)
}

/// Every test target can use the fixtures.
func tests(_ name: String, _ uses: [Target.Dependency]) -> Target {
    .testTarget(name: name, dependencies: uses + ["MillFixtures"], swiftSettings: strict)
}

/// The targets of one layer, which each have a directory of their own name in it.
func folder(_ path: String, _ targets: [Target]) -> [Target] {
    for target in targets { target.path = "\(path)/\(target.name)" }
    return targets
}

/// The C libraries of the system.
let shims = folder(
    "Sources/Platform/Shims",
    [
        system("CMillOpenSSL", pkgConfig: "libcrypto", apt: "libssl-dev", brew: "openssl@3"),
        system("CMillKafka", pkgConfig: "rdkafka", apt: "librdkafka-dev", brew: "librdkafka"),
        system("CMillLMDB", pkgConfig: "lmdb", apt: "liblmdb-dev"),
        system("CMillZstd", pkgConfig: "libzstd", apt: "libzstd-dev"),
        system("CMillCurl", pkgConfig: "libcurl", apt: "libcurl4-openssl-dev"),
        system("CMillMicrohttpd", pkgConfig: "libmicrohttpd", apt: "libmicrohttpd-dev"),
        system("CMillAllocator", pkgConfig: "jemalloc", apt: "libjemalloc-dev"),
        system("CMillXXHash", pkgConfig: "libxxhash", apt: "libxxhash-dev"),
    ])

/// With `AppAttest`, everything that decides a verdict. None of it reads a clock or does I/O.
let core = folder(
    "Sources/Core",
    [
        .target(name: "CMillCurves", cSettings: [.treatAllWarnings(as: .error, onLinux)]),
        module("MillEncoding"),
        module("MillCrypto", ["MillEncoding", "MillPortability", "CMillOpenSSL", "CMillCurves"]),
        module("MillMessages", ["MillEncoding"]),
        module("MillRules", ["MillMessages", "AppAttest"]),
        module("MillEngine", ["MillRules"]),
    ])

/// The operating system and its libraries. None of it knows of App Attest.
let platform = folder(
    "Sources/Platform",
    [
        module("MillPortability"),
        module("MillThreads", ["MillEncoding", "MillPortability"]),
        module("MillSystem", ["MillThreads"]),
        module("MillKafka", ["MillEncoding", "MillPortability", "CMillKafka"]),
        module("MillLMDB", ["MillEncoding", "CMillLMDB"]),
        module("MillHTTP", ["MillSystem", "CMillMicrohttpd", "CMillCurl"]),
    ])

/// The public API.
let libraries = folder(
    "Sources/Libraries",
    [
        module("AppAttest", ["MillEncoding", "MillCrypto"]),
        module("AttestmillClient", ["MillMessages", "MillKafka", "MillThreads"]),
    ])

/// What the services and commands share: a namespace on a broker, and a store on a disk.
let adapters = folder(
    "Sources/Adapters",
    [
        module("MillNamespace", ["MillMessages", "MillKafka", "MillSystem"]),
        module("MillStorage", ["MillEngine", "MillLMDB", "MillSystem", "CMillXXHash"]),
    ])

/// Seeded random numbers, a test CA and simulated phones, and their public API.
let testing = folder(
    "Sources/Testing",
    [module("MillFixtures", ["MillMessages", "AppAttest"]), module("AppAttestTesting", ["MillFixtures"])])

/// The worker, the audit, the gateway and the HTTP front. None of them parses arguments.
let services = folder(
    "Sources/Services",
    [
        module("MillWorker", ["MillNamespace", "MillStorage", "MillHTTP"]),
        module("MillAudit", ["MillNamespace", "MillStorage", "CMillZstd"]),
        module("MillGateway", ["MillNamespace", "AppAttest", "MillLMDB", "MillHTTP"]),
        module("MillFront", ["MillNamespace", "AttestmillClient", "MillCrypto", "MillHTTP"]),
    ])

/// Argument parsing, the commands, and the program.
let commandLine = folder(
    "Sources/CLI",
    [
        module("MillCommand", ["MillNamespace", "MillRules"]),
        module("MillAdmin", ["MillCommand", "MillEngine"]),
        module("MillOffline", ["MillCommand", "MillEngine"]),
        module("MillKeys", ["MillCommand", "MillStorage"]),
        module("MillDemo", ["MillCommand", "MillFixtures", "MillHTTP"]),
        program(
            "attestmill",
            ["MillWorker", "MillAudit", "MillGateway", "MillFront", "MillAdmin", "MillOffline", "MillKeys", "MillDemo"]),
    ])

/// Benchmarks, fuzz targets and an example, which are not installed.
let tools: [Target] = [
    program("mill-benchmarks", ["MillCommand", "MillAudit", "MillWorker", "MillFixtures"], path: "benchmarks/Driver"),
    module("MillFuzz", ["MillKeys", "MillAudit", "MillFront", "MillOffline", "MillFixtures"], path: "fuzz/Targets"),
    // Without package access, so that it can use only what a dependent can.
    .executableTarget(
        name: "example-backend", dependencies: ["AttestmillClient"], path: "examples/swift", packageAccess: false,
        swiftSettings: strict),
]

let testTargets = [
    folder(
        "Tests/Libraries", [tests("AppAttestTests", ["AppAttestTesting"]), tests("ClientTests", ["AttestmillClient"])]),
    folder(
        "Tests/Core",
        [
            tests("EncodingTests", ["MillEncoding"]),
            tests("CryptoTests", ["MillCrypto"]),
            tests("RulesTests", ["MillRules"]),
            tests("EngineTests", ["MillStorage", "AttestmillClient"]),
        ]),
    folder(
        "Tests/Platform", [tests("SystemTests", ["MillHTTP"]), tests("WrapperTests", ["MillNamespace", "MillLMDB"])]),
    folder("Tests/Adapters", [tests("StorageTests", ["MillStorage"])]),
    folder(
        "Tests/Services",
        [
            tests("AuditTests", ["MillAudit"]), tests("GatewayTests", ["MillGateway"]),
            tests("FrontTests", ["MillFront"]),
        ]),
    folder(
        "Tests/CLI",
        [
            tests("CommandTests", ["MillCommand"]),
            tests("AdminTests", ["MillAdmin"]),
            tests("OfflineTests", ["MillOffline"]),
            tests("KeysTests", ["MillKeys"]),
        ]),
    folder("Tests/Testing", [tests("FuzzTests", ["MillFuzz"])]),
]

let package = Package(
    name: "attestmill",
    // `InlineArray` and the `span` of an array need it.
    platforms: [.macOS(.v26)],
    products: [
        .executable(name: "attestmill", targets: ["attestmill"]),
        .library(name: "AppAttest", targets: ["AppAttest"]),
        .library(name: "AttestmillClient", targets: ["AttestmillClient"]),
        .library(name: "AppAttestTesting", targets: ["AppAttestTesting"]),
    ],
    targets: Array(
        ([shims, core, platform, libraries, adapters, testing, services, commandLine, tools] + testTargets).joined())
)

// SwiftPM compiles a module again only when one that it names has changed, so each names all that it can import.
@MainActor func modules(below target: Target) -> Set<String> {
    let named = target.dependencies.compactMap { if case .byNameItem(let name, _) = $0 { name } else { nil } }
    return package.targets.filter { named.contains($0.name) }.reduce(Set(named)) { $0.union(modules(below: $1)) }
}

for target in package.targets { target.dependencies = modules(below: target).sorted().map { .byName(name: $0) } }
