import MillCommand
import MillSystem
import XCTest

final class ManPageTests: XCTestCase {
    private func program(details: String? = nil, example: String = "mill policy apply x") -> Program {
        let options = [
            Option.value("bootstrap-server", short: "b", valueName: "HOSTS", help: "Where", default: "here"),
            Option.flag("wait", help: "Wait").withoutVariable,
        ]
        let command = Command(
            name: "policy apply", summary: "Applies", details: details, example: example, options: options,
            operands: [.required("FILE", help: "The rules")]
        ) { _ in .ok }
        return Program(name: "mill", version: "1.2.3", summary: "Grinds", commands: [command])
    }

    private func source(of program: Program, dated date: String = "2026-01-02") throws -> String {
        try XCTUnwrap(ManPage.all(of: program).first { $0.name == "mill-policy-apply" }).source(dated: date)
    }

    func testTheProgramEachGroupAndEachCommandHaveAPage() {
        XCTAssertEqual(
            ManPage.all(of: program()).map(\.name),
            ["mill", "mill-policy", "mill-policy-apply", "mill-man-pages", "mill-completions"])
    }

    func testACommandsPage() throws {
        let expected = #"""
            .TH "MILL\-POLICY\-APPLY" 1 "2026-01-02" "mill 1.2.3"
            .nh
            .ad l
            .SH NAME
            mill\-policy\-apply \- Applies
            .SH SYNOPSIS
            \fBmill policy apply\fR [options] FILE
            .SH ARGUMENTS
            .TP
            \fIFILE\fR
            The rules
            .SH OPTIONS
            .TP
            \fB\-b\fR, \fB\-\-bootstrap\-server\fR \fIHOSTS\fR
            Where (default: here)
            .TP
            \fB\-\-wait\fR
            Wait
            .TP
            \fB\-h\fR, \fB\-\-help\fR
            Show this help
            .SH ENVIRONMENT
            An option beats its variable, and an empty variable is
            unset.
            .TP
            \fBMILL_BOOTSTRAP_SERVER\fR
            \-\-bootstrap\-server
            .SH EXAMPLES
            .nf
            mill policy apply x
            .fi
            .SH SEE ALSO
            \fBmill\fR(1), \fBmill\-policy\fR(1)

            """#
        XCTAssertEqual(try source(of: program()), expected)
    }

    func testNoTextIsTakenForRoff() throws {
        let cases = [
            ".so other": #"\&.so other"#, "'br": #"\(aqbr"#, #"a\fBb \"#: #"a\efBb \e"#, ".\u{301}": #"\&.\[u0301]"#,
            #"--x "`~^"#: #"\-\-x \(dq\(ga\(ti\(ha"#, "é…𝄞": #"\[u00E9]\[u2026]\[u1D11E]"#, "a\u{1}b": "a b",
        ]
        for (text, expected) in cases {
            let lines = try source(of: program(details: text, example: text)).split(separator: "\n")
            XCTAssertEqual(lines.count { $0 == expected }, 2, text)
        }
        let title = try source(of: program(), dated: "\"\n.so other").prefix { $0 != "\n" }
        XCTAssertEqual(title, #".TH "MILL\-POLICY\-APPLY" 1 "\(dq .so other" "mill 1.2.3""#)
    }
}
