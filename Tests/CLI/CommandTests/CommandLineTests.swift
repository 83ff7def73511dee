import MillCommand
import MillEncoding
import MillFixtures
import MillSystem
import XCTest

final class CommandLineTests: XCTestCase {
    private enum Engine: String, CaseIterable { case auto, openssl }

    private static let broker = Option.value("bootstrap-server", short: "b", valueName: "HOSTS", help: "Who's there")
    private static let setting = Option.list("X", valueName: "NAME=VALUE", help: "A [setting]: any")
    private static let wait = Option.flag("wait", help: "Wait")
    private static let count = Option.value("count", valueName: "N", help: "How many", default: "48")
    private static let engine = Option.value("engine", valueName: "auto|openssl", help: "Which code")
    private static let policy = Option.value("policy", valueName: "FILE", help: "The rules", isRequired: true)

    private static let commands = [
        command("send", [broker, setting, wait, count, engine], [.optional("JOBS", help: "JSON Lines")]),
        command("policy apply", [wait], [.required("FILE", help: "The rules")]),
        command("policy show"), command("audit", [policy]), command("audit archive"),
    ]
    private let program = Program(name: "mill", version: "1.2.3", summary: "Grinds", commands: commands)

    private static func command(_ name: String, _ options: [Option] = [], _ operands: [Operand] = []) -> Command {
        Command(name: name, summary: "Does \(name)", example: "mill \(name) …", options: options, operands: operands) {
            _ in .ok
        }
    }

    private func interpret(_ line: String, _ environment: [String: String] = [:]) throws(Failure) -> Program.Request {
        try program.interpret(line.split(separator: " ").map(String.init), environment: environment)
    }

    private func parse(_ line: String, _ environment: [String: String] = [:]) throws -> Arguments {
        guard case .run(_, let arguments) = try interpret(line, environment) else { throw Failure(.software, line) }
        return arguments
    }

    private func shown(_ line: String) throws -> String {
        guard case .show(let text) = try interpret(line) else { throw Failure(.software, line) }
        return text
    }

    private func assertUsage(_ message: String, line: UInt = #line, _ body: () throws -> Any) {
        XCTAssertThrowsError(try body(), line: line) {
            XCTAssertEqual($0 as? Failure, Failure(.usage, message), line: line)
        }
    }

    func testEverySpellingOfAValue() throws {
        for words in ["--bootstrap-server k=1", "--bootstrap-server=k=1", "-b k=1", "-bk=1", "-b=k=1", "-b old -b k=1"]
        {
            XCTAssertEqual(try parse("send " + words).text(Self.broker), "k=1", words)
        }
        XCTAssertEqual(try parse("send -X a=1 -Xb=2").texts(Self.setting), ["a=1", "b=2"])
        XCTAssertEqual(try parse("send --count -1").integer(Self.count, in: -1...1), -1)
    }

    func testOperandsMayStandAnywhere() throws {
        XCTAssertEqual(try parse("send - --wait").operands, ["-"])
        XCTAssertEqual(try parse("send --wait -- --help").operands, ["--help"])
        XCTAssertEqual(try parse("policy apply --wait show").operands, ["show"])
    }

    func testAFlagBeatsTheEnvironmentWhichBeatsTheDefault() throws {
        let environment = [
            "MILL_COUNT": "7", "MILL_WAIT": "1", "MILL_ENGINE": "", "MILL_X_B": "2", "MILL_X_A": "1", "X_C": "3",
        ]
        let (plain, flagged) = (try parse("send", environment), try parse("send --count 9 --wait=false", environment))
        XCTAssertEqual(try [parse("send"), plain, flagged].map { try $0.integer(Self.count, in: 1...99) }, [48, 7, 9])
        XCTAssertEqual([plain.has(Self.wait), flagged.has(Self.wait), plain.has(Self.engine)], [true, false, false])
        XCTAssertEqual(plain.variables(withPrefix: "X_").map { $0.name + $0.value }, ["A1", "B2"])
        XCTAssertEqual(try parse("audit", ["MILL_POLICY": "p"]).text(Self.policy), "p")
    }

    func testAMistakeNamesItsCauseAndTheNearestName() {
        let cases = [
            "sned": "there is no command 'sned'; did you mean send?",
            "apply": "there is no command 'apply'; did you mean policy apply?",
            "policy aply --help": "there is no command 'policy aply'; did you mean policy apply?",
            "audit archve": "there is no command 'audit archve'; did you mean audit archive?",
            "policy": "name a command after policy: apply or show",
            "-b k send": "name a command, before any option: send, policy, audit, man-pages or completions",
            "send --wiat=secret": "send has no option '--wiat'; did you mean --wait?",
            "send --boot k": "send has no option '--boot'; did you mean --bootstrap-server?",
            "send -bootstrap-server k": "send has no option '-bootstrap-server'; did you mean --bootstrap-server?",
            "send -b": "-b needs a value: HOSTS",
            "send --count --wait": "--count needs a value: N",
            "send --wait=maybe": "--wait takes true or false, not 'maybe'",
            "send a b": "send does not expect the argument 'b'",
            "policy apply": "policy apply needs FILE",
            "audit": "audit needs --policy FILE",
        ]
        for (line, message) in cases { assertUsage(message) { try interpret(line) } }
    }

    func testABadValueNamesWhereItCameFrom() {
        assertUsage("MILL_COUNT takes a whole number from 1 to 9, not '10'") {
            try parse("send", ["MILL_COUNT": "10"]).integer(Self.count, in: 1...9)
        }
        assertUsage("--engine takes auto or openssl, not 'x'") {
            try parse("send --engine x").choice(Self.engine, of: Engine.self)
        }
        assertUsage("--bootstrap-server HOSTS is required") { try parse("send").text(Self.broker) }
    }

    func testDurations() {
        XCTAssertEqual(
            ["90d", "1h30m", "250ms", "0s"].map(Duration.init(parsing:)),
            [.seconds(7_776_000), .seconds(5400), .milliseconds(250), .zero])
        for text in ["", "90", "d", "-1s", "1.5h", "1y", "1h30", "9223372036854775807d", "٣s"] {
            XCTAssertNil(Duration(parsing: text), text)
        }
    }

    func testHelpForTheProgramAGroupAndACommand() throws {
        XCTAssertEqual(try shown("--version"), "mill 1.2.3\n")
        XCTAssert(try shown("--help").contains("  policy apply   Does policy apply\n"))
        XCTAssert(try shown("policy --help").contains("Examples:\n  mill policy apply …\n  mill policy show …\n"))
        XCTAssert(try shown("audit -h").contains("Usage: mill audit --policy FILE\n"))
        XCTAssertEqual(try shown("help send"), try shown("send --mistake --help"))
        let expected = """
            Does send

            Usage: mill send [options] [JOBS]

            Arguments:
              JOBS  JSON Lines

            Options:
              -b, --bootstrap-server HOSTS  Who's there
              -X NAME=VALUE                 A [setting]: any (repeatable)
                  --wait                    Wait
                  --count N                 How many (default: 48)
                  --engine auto|openssl     Which code
              -h, --help                    Show this help

            Example:
              mill send …

            Each option can also be set in the environment, such as --bootstrap-server with
            MILL_BOOTSTRAP_SERVER.

            """
        XCTAssertEqual(try shown("send --help"), expected)
    }

    func testNoCommandLineTraps() {
        var random = SeededRandom(seed: 1)
        let pieces = ["send", "policy", "help", "-", "--", "=", "b", "X", "wait", "count", "\u{301}", "\n", ""]
        for _ in 0..<2000 {
            let noise = (0..<random.below(4)).map { _ in
                (0...random.below(3)).map { _ in pieces[random.below(pieces.count)] }
            }
            do {
                _ = try program.interpret(
                    (random.oneIn(2) ? ["send"] : []) + noise.map { $0.joined() }, environment: [:])
            } catch {
                XCTAssert(error.category == .usage && !error.message.contains("\n"), error.message)
            }
        }
    }

    private func output(of shell: Completions.Shell, after line: String) throws -> [String] {
        let script = Completions(program: "mill", commands: Self.commands).script(for: shell)
        do {
            let done = try Subprocess.capture(
                [shell.rawValue, "-c", script + line], timeout: .seconds(60), limit: 9999)
            return String(decoding: done.output, as: UTF8.self).split(separator: "\n").map {
                String($0.prefix { $0 != "\t" })
            }
        } catch { throw error.isMissing ? XCTSkip("\(shell) is not installed") : error as any Error }
    }

    private let completions = [
        "mill po": ["policy"], "mill policy ": ["apply", "show"], "mill policy apply x --w": ["--wait"],
        "mill send --engine o": ["openssl"], "mill audit --p": ["--policy"], "mill completions z": ["zsh"],
    ]

    func testBashCompletes() throws {
        for (line, expected) in completions {
            let call = """
                COMP_WORDS=(\(line)\(line.hasSuffix(" ") ? "''" : "")); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
                _mill mill "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf '%s\\n' "${COMPREPLY[@]}"
                """
            XCTAssertEqual(try output(of: .bash, after: call), expected, line)
        }
    }

    func testTimesAreReadAsPeopleTypeThem() {
        let now = FakePhone.defaultTime
        let read = ["2026-03-01", "2026-03-01 01:00:00+01:00", "36h", "2026-03-01T09:30:00", "01/03/2026", "7"]
            .map { Instant(typed: $0, now: now)?.rfc3339 }
        XCTAssertEqual(
            read, ["2026-03-01T00:00:00.000Z", "2026-03-01T00:00:00.000Z", "2026-10-31T21:30:00.000Z", nil, nil, nil])
    }

    func testFishCompletes() throws {
        for (line, expected) in completions {
            let found = try output(of: .fish, after: "complete -C '\(line)'")
            XCTAssertEqual(found, expected, line)
        }
    }
}
