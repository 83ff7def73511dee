// Checks an evidence file's checkpoint and audit paths with the code that guards Go's checksum database.
//
// usage: main EVIDENCE.json VERIFIER_KEY
package main

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type record struct {
	Topic                               string
	Partition, Offset, Timestamp, Index int64
	Value                               []byte
	Path                                tlog.RecordProof
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	var evidence struct {
		Checkpoint     string
		Records        []record
		PolicyVerdicts []record `json:"policy_verdicts"`
	}
	file, err := os.ReadFile(os.Args[1])
	check(err)
	check(json.Unmarshal(file, &evidence))

	verifier, err := note.NewVerifier(os.Args[2])
	check(err)
	checkpoint, err := note.Open([]byte(evidence.Checkpoint), note.VerifierList(verifier))
	check(err)
	lines := strings.Split(checkpoint.Text, "\n")
	size, err := strconv.ParseInt(lines[1], 10, 64)
	check(err)
	root, err := tlog.ParseHash(lines[2])
	check(err)

	records := append(evidence.Records, evidence.PolicyVerdicts...)
	for _, r := range records {
		digest := sha256.Sum256(r.Value)
		encoded := base64.StdEncoding.EncodeToString(digest[:])
		leaf := fmt.Sprintf("%s %d %d %d %s\n", r.Topic, r.Partition, r.Offset, r.Timestamp, encoded)
		check(tlog.CheckRecord(r.Path, size, root, r.Index, tlog.RecordHash([]byte(leaf))))
	}
	fmt.Println(len(records), "of", size)
}
