// A backend that asks `attestmill serve` about each request. `isAttested` is the part to copy.
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

async function isAttested(request, body) {
  const headers = { "x-forwarded-method": request.method, "x-forwarded-uri": request.url };
  for (const name of ["attest-key", "attest-challenge", "attest-assertion"]) headers[name] = request.headers[name] ?? "";
  const signal = AbortSignal.timeout(5000);
  return (await fetch("http://127.0.0.1:8470/attest/check", { method: "POST", headers, body, signal })).status === 200;
}

createServer(async (request, response) => {
  const isSmall = !request.headers["transfer-encoding"] && (request.headers["content-length"] ?? 0) <= 1 << 20;
  const isGood = isSmall && await buffer(request).then((body) => isAttested(request, body)).catch(() => false);
  response.writeHead(isGood ? 200 : 403).end(isGood ? "paid\n" : "refused\n");
}).listen(8000, "127.0.0.1");
