// A backend that asks `attestmill serve` about each request. isAttested is the part to copy.
package main

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"time"
)

var front = http.Client{Timeout: 5 * time.Second}

func isAttested(request *http.Request, body []byte) bool {
	check, _ := http.NewRequest("POST", "http://127.0.0.1:8470/attest/check", bytes.NewReader(body))
	check.Header = http.Header{"X-Forwarded-Method": {request.Method}, "X-Forwarded-Uri": {request.RequestURI}}
	for _, name := range []string{"Attest-Key", "Attest-Challenge", "Attest-Assertion"} {
		check.Header[name] = request.Header[name]
	}
	answer, err := front.Do(check)
	return err == nil && answer.Body.Close() == nil && answer.StatusCode == http.StatusOK
}

func main() {
	http.HandleFunc("/", func(response http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(response, request.Body, 1<<20))
		if err != nil || !isAttested(request, body) {
			http.Error(response, "refused", http.StatusForbidden)
			return
		}
		io.WriteString(response, "paid\n")
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:8000", nil))
}
