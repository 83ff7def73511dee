openapi: 3.1.0
info:
  title: attestmill serve
  version: "1"
  description: |
    The HTTP front of a pool that verifies Apple App Attest proofs. docs/serve.md has the limits and the proxies.
    Any other path is a 404, and so are the `/attest` routes without `--challenge-key`.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: http://127.0.0.1:8470

paths:
  /v1/jobs:
    post:
      operationId: sendJob
      summary: Send one job, and get its verdict
      security: [{token: []}]
      parameters:
        - name: Prefer
          in: header
          description: With `respond-async`, the answer is a 202 as soon as the broker has the job.
          schema: {type: string, examples: [respond-async]}
        - $ref: "#/components/parameters/traceparent"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: job.schema.json}
      responses:
        "200": {$ref: "#/components/responses/Verdict", description: "`accepted` or `applied`."}
        "202":
          description: The broker has the job.
          content:
            application/json:
              schema:
                type: object
                required: [partition]
                properties:
                  partition: {type: integer, minimum: 0}
                  offset:
                    type: integer
                    minimum: 0
                    description: Absent only if the broker's first acknowledgement was lost.
        "400": {$ref: "#/components/responses/NotSent", description: "A `policy` job, or a body of unclear length."}
        "401": {$ref: "#/components/responses/NotSent", description: "A wrong token, or no `--token-file`."}
        "403": {$ref: "#/components/responses/Verdict", description: "`rejected` or `unverified`."}
        "413": {$ref: "#/components/responses/NotSent", description: Over 256 KiB.}
        "422": {$ref: "#/components/responses/Verdict", description: "`invalid`, as broken JSON is."}
        "503": {$ref: "#/components/responses/Unavailable"}

  /attest/challenge:
    post:
      operationId: issueChallenge
      summary: Get a challenge for one key
      parameters:
        - $ref: "#/components/parameters/key"
      responses:
        "200":
          description: The challenge, which is this text itself.
          content:
            text/plain:
              schema: {$ref: "#/components/schemas/Challenge"}
        "403": {$ref: "#/components/responses/Refusal"}

  /attest/register:
    post:
      operationId: registerKey
      summary: Attest a new key
      description: With `--subject-header`, that header is required too.
      parameters:
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/challenge"
        - $ref: "#/components/parameters/traceparent"
      requestBody:
        description: What `attestKey` returned for the SHA-256 of the challenge. At most 64 KiB.
        required: true
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        "200": {description: "`accepted` or `key_already_registered`. It tells the app to go on, and authenticates nobody."}
        "403": {$ref: "#/components/responses/Refusal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /attest/check:
    post:
      operationId: checkRequest
      summary: Check a request that an app has signed
      description: |
        Any method does the same. The app signs four lines, joined by line feeds: the challenge, the method, the target,
        and the padded base64 of the body's SHA-256. If the path goes on with a `/`, the method is this request's own,
        the target is that rest, and the two `X-Forwarded` headers are ignored.
        With `--subject-header`, that header is required too.
      parameters:
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/challenge"
        - name: Attest-Assertion
          in: header
          required: true
          description: What `generateAssertion` returned, in base64.
          schema: {type: string, pattern: "^[A-Za-z0-9+/_-]+={0,2}$"}
        - {name: X-Forwarded-Method, in: header, required: true, schema: {type: string, examples: [POST]}}
        - name: X-Forwarded-Uri
          in: header
          required: true
          description: The path and query, as the app sent them.
          schema: {type: string, examples: ["/pay?to=ann"]}
        - name: Content-Digest
          in: header
          description: RFC 9530, with `sha-256`. It stands in for the body under `--trust-content-digest`, and only then.
          schema: {type: string}
        - $ref: "#/components/parameters/traceparent"
      requestBody:
        description: The body of the app's request, of at most 16 MiB.
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        "200":
          description: "`accepted`."
          headers:
            Attest-App: {required: true, description: The App ID., schema: {type: string}}
            Attest-Job: {required: true, description: The job's `id`., schema: {type: string}}
            Attest-Digest:
              required: true
              description: The body's SHA-256, as it was signed.
              schema: {type: string, pattern: "^[A-Za-z0-9+/]{43}=$"}
        "403": {$ref: "#/components/responses/Refusal"}
        "503": {$ref: "#/components/responses/Unavailable"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: A line of `--token-file`.}
  schemas:
    Challenge: {type: string, pattern: "^[A-Za-z0-9_-]{32,64}$"}
  parameters:
    key:
      name: Attest-Key
      in: header
      required: true
      description: The key ID, as `generateKey` returned it.
      schema: {type: string, pattern: "^[A-Za-z0-9+/_-]{43}=?$"}
    challenge:
      name: Attest-Challenge
      in: header
      required: true
      schema: {$ref: "#/components/schemas/Challenge"}
    traceparent:
      name: traceparent
      in: header
      description: Copied to the job's record, with any `tracestate`.
      schema: {type: string}
  responses:
    Verdict:
      description: The job's verdict.
      content:
        application/json:
          schema: {$ref: verdict.schema.json}
    NotSent:
      description: No job was sent. The text says why.
      content:
        text/plain:
          schema: {type: string}
    Refusal:
      description: The request is refused.
      headers:
        Attest-Reason:
          required: true
          description: |
            The verdict's reason, `malformed_request`, `body_too_large`, `challenge_unknown` or `challenge_expired`.
          schema: {type: string, pattern: "^[a-z_]+$"}
      content:
        text/plain:
          schema: {type: string}
    Unavailable:
      description: No verdict came in time, or too many requests wait. The job may still be decided.
      headers:
        Retry-After: {required: true, schema: {type: integer}}
      content:
        text/plain:
          schema: {type: string}
