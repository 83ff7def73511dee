import MillSystem
import XCTest

final class MailboxTests: XCTestCase {
    func testOnlyTheFirstWaitingMessageWakesTheReader() {
        let mailbox = Mailbox<Int>()
        mailbox.post(1)
        XCTAssertTrue(mailbox.wakeup.wait(.zero))
        mailbox.post(2)
        XCTAssertFalse(mailbox.wakeup.wait(.zero))
        XCTAssertEqual(mailbox.take(), [1, 2])
        mailbox.post(3)
        XCTAssertTrue(mailbox.wakeup.wait(.zero))
    }

    /// A pipe is what macOS uses. These are more notifications than it holds.
    func testManyNotificationsThroughAPipeCountAsOne() throws {
        let wakeup = WakeupEvent(owning: try .openPipe())
        XCTAssertFalse(wakeup.wait(.zero))
        for count in [1, 64, 100_000] {
            for _ in 0..<count { wakeup.notify() }
            XCTAssertTrue(wakeup.wait(.zero))
            XCTAssertFalse(wakeup.wait(.zero))
        }
    }

    func testTheReaderGetsInOrderAllThatWasPostedBeforeClosing() {
        let mailbox = Mailbox<Int>()
        MillSystem.Thread.spawn("sender") {
            for number in 0..<10_000 { mailbox.post(number) }
            mailbox.close()
        }
        var received: [Int] = []
        var isClosed = false
        while !isClosed, mailbox.wakeup.wait(.seconds(30)) {
            isClosed = mailbox.isClosed
            received += mailbox.take()
        }
        XCTAssertTrue(isClosed)
        XCTAssertEqual(received, Array(0..<10_000))
    }
}
