# Traefik 3.3 or later on 8080, before `attestmill serve` on 8470 and a backend on 8000. Add your TLS.
#   traefik --entrypoints.web.address=127.0.0.1:8080 --providers.file.filename=examples/traefik/routes.yaml
#
# Traefik forwards the body, so leave --trust-content-digest off. It sets X-Forwarded-Method and X-Forwarded-Uri itself,
# and refuses the request if the front does not answer.
http:
  routers:
    # Only these two of the front's routes are for phones.
    attest:
      rule: Path(`/attest/challenge`) || Path(`/attest/register`)
      middlewares: [rate, unclaimed]
      service: attestmill
    backend:
      rule: PathPrefix(`/`)
      middlewares: [rate, unclaimed, check]
      service: backend

  middlewares:
    # Each check is a job in Kafka, and anyone can ask for one.
    rate:
      rateLimit: {average: 20, burst: 40}
    # With --subject-header X-User, put your login after this, and have it set X-User.
    unclaimed:
      headers:
        # Some backends read X_User as X-User.
        customRequestHeaders:
          {Attest-App: "", Attest-Job: "", Attest-Digest: "", Attest-Reason: "", X-User: "",
           Attest_App: "", Attest_Job: "", Attest_Digest: "", Attest_Reason: "", X_User: ""}
    check:
      forwardAuth:
        address: http://127.0.0.1:8470/attest/check
        trustForwardHeader: false
        forwardBody: true
        maxBodySize: 1048576
        authRequestHeaders: [Attest-Key, Attest-Challenge, Attest-Assertion, X-User, traceparent]
        authResponseHeaders: [Attest-App, Attest-Job, Attest-Digest]

  services:
    attestmill:
      loadBalancer: {servers: [{url: "http://127.0.0.1:8470"}]}
    backend:
      loadBalancer: {servers: [{url: "http://127.0.0.1:8000"}]}
