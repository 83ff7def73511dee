// Gives each job of its input to the actor of docs/library.md, and prints what became of it.

import AppAttest
import Foundation

let roots = CommandLine.arguments
let verifier = AppAttestVerifier(appID: "ABCDE12345.com.example.app")
let phones = Phones(
    verifier: roots.count < 3
        ? verifier : try verifier.trustingTestRoots(attestationPEM: roots[1], receiptPEM: roots[2]))
while let line = readLine() {
    let job = try JSONDecoder().decode([String: String].self, from: Data(line.utf8))
    let (object, challenge) = (Data(base64Encoded: job["object"]!)!, Data(base64Encoded: job["challenge"]!)!)
    do {
        if job["type"] == "attestation" {
            try await phones.register(attestation: object, keyID: job["key_id"]!, challenge: challenge)
        } else {
            try await phones.authorize(assertion: object, keyID: job["key_id"]!, body: challenge, challenge: challenge)
        }
        print("accepted")
    } catch {
        print((error as? ProofFailure)?.code.rawValue ?? error)
    }
}
