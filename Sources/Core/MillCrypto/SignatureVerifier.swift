import CMillCurves

package enum CryptoChoice: String, CaseIterable, Sendable {
    /// The fastest kernel that this CPU has. OpenSSL checks whatever the kernel does not accept.
    case auto
    /// OpenSSL's arithmetic alone.
    case openssl
}

/// Verifies signatures in batches. Use one for each thread.
///
/// A kernel can only accept. OpenSSL decides every signature that the kernel rejects, leaves undecided or is not given.
package final class SignatureVerifier {
    /// For logs: the kernel's name, or "openssl" and the reason if a kernel was passed over.
    package let pathName: String
    /// How many signatures so far did not need OpenSSL.
    package private(set) var acceptedByKernel = 0

    private let workspace: KernelWorkspace?
    private var batch: [SignatureResult] = []
    /// What `run` last returned. Its buffer is used again for the batch after this one, unless the caller still has it.
    private var lastBatch: [SignatureResult] = []
    private var devices = DeviceChecks()
    private var issuers: [IssuerChecks] = []
    private var portable = PortableChecks()
    private var flood = FloodGuard()

    package convenience init(_ choice: CryptoChoice) {
        self.init(path: choice == .auto ? Kernel.automatic : Kernel.portable)
    }

    package init(path: (kernel: Kernel?, pathName: String)) {
        workspace = path.kernel.map(KernelWorkspace.init)
        pathName = path.pathName
    }

    /// How many checks the batch has.
    package var count: Int { batch.count }

    /// Adds a check to the batch.
    package func add(_ signatureCheck: SignatureCheck) {
        append(signatureCheck) { devices.add($0, by: $1, precomputed: mill_precomputed(), isFirstUse: true, at: $2) }
    }

    /// The same with the points that a verifier has returned for this check's key. They are not an optional, which
    /// would have them copied several times more.
    package func add(_ signatureCheck: SignatureCheck, precomputed: PrecomputedPoints) {
        append(signatureCheck) { devices.add($0, by: $1, precomputed: precomputed.stored, isFirstUse: false, at: $2) }
    }

    @inline(always)
    private func append(
        _ signatureCheck: SignatureCheck, ofDevice: (mill_signature, P256PublicKey, _ position: Int) -> Void
    ) {
        let position = batch.count
        batch.append(SignatureResult(signatureCheck: signatureCheck))
        guard workspace != nil, let signature = signatureCheck.signature else { return }
        let signed = SignedDigest(digest: signatureCheck.digest, r: signature.r, s: signature.s).stored
        switch signatureCheck.signer {
        case .device(let key):
            ofDevice(signed, key, position)
        case .issuer(let key):
            let index = issuers.firstIndex { $0.key === key } ?? issuers.count
            if index == issuers.count { issuers.append(IssuerChecks(key: key)) }
            issuers[index].positions.append(position)
            issuers[index].signatures.append(signed)
        }
    }

    /// Returns the results in the order of `add`, and empties the batch. With device keys only, and once its buffers
    /// have grown, a verifier allocates nothing, provided that the results are let go before the next `run`.
    package func run() -> SignatureResults {
        // First, since the last results share a buffer of points that this run takes back.
        lastBatch.removeAll(keepingCapacity: true)
        if let workspace { run(in: workspace) } else { portable.decide(&batch) }
        swap(&batch, &lastBatch)
        return lastBatch[...]
    }

    private func run(in workspace: KernelWorkspace) {
        let kernel = workspace.kernel
        for signatureChecks in issuers { run(signatureChecks, on: kernel) }
        devices.keep(only: devices.count < kernel.functions.devices_min ? 0..<0 : flood.share(of: devices.count))
        let accepted = devices.verify(in: workspace, results: &batch)
        portable.decide(&batch)
        let renewed = devices.handOutPoints(madeBy: kernel, to: &batch)
        flood.record(given: devices.count, useful: accepted + renewed)
        acceptedByKernel += accepted
        devices.removeAll()
        issuers.removeAll(keepingCapacity: true)
    }

    private func run(_ signatureChecks: IssuerChecks, on kernel: Kernel) {
        let table = signatureChecks.key.kernelTable.use(times: signatureChecks.positions.count) {
            kernel.testedTable(for: signatureChecks.key)
        }
        guard let table else { return }
        let answers = kernel.verify(signatureChecks.signatures, by: table)
        for (position, answer) in zip(signatureChecks.positions, answers) where answer == .accepted {
            batch[position].isValid = true
            acceptedByKernel += 1
        }
    }
}

private struct IssuerChecks {
    let key: IssuerKey
    var positions: [Int] = []
    var signatures: [mill_signature] = []
}
