// Package protocol speaks hubspec's adapter protocol for an SDK.
package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

// Result is the result of an op.
type Result map[string]any

// Op gives a Result, or an error for a rejection. A panic is reported as a crash.
type Op func(Args) (Result, error)

// Unsupported is the error for an input that the SDK's API cannot express.
type Unsupported string

func (u Unsupported) Error() string { return string(u) }

// Args holds the arguments of every op. As with http.Header.Get, an absent header is "".
type Args struct {
	Secret, Method, Path, Body, Subject, Signature, Authorize string
	Token, UID, Title, Version, Route, Input, Channel, Text   string

	Timestamp   json.RawMessage
	To          any
	Metadata    map[string]any
	Tools       []Tool
	JobID       string `json:"job_id"`
	ExpiresAt   *int64 `json:"expires_at"`
	BaseURL     string `json:"base_url"`
	RequestID   string `json:"request_id"`
	CallbackURL string `json:"callback_url"`
}

// Tool is one tool of spec.build.
type Tool struct {
	Name, Method, Path, Summary, Scope, Risk string

	Readonly         *bool
	SubjectRequired  bool             `json:"subject_required"`
	ApprovalRequired bool             `json:"approval_required"`
	ApprovalWhen     []map[string]any `json:"approval_when"`
	Idempotent       *bool
	TimeoutMs        *int `json:"timeout_ms"`
	AuditSensitive   bool `json:"audit_sensitive"`
	RateLimit        *struct {
		Count  int
		Window string
	} `json:"rate_limit"`
	Params []struct {
		Name, In, Type string
		Required       bool
	}
}

// Serve responds to requests until standard input ends.
func Serve(name, version string, ops map[string]Op) error {
	var names []string
	for op := range ops {
		names = append(names, op)
	}
	ops["hello"] = func(Args) (Result, error) {
		specFields := []string{"idempotent", "timeout_ms", "rate_limit", "audit_sensitive"}
		return Result{"name": name, "version": version, "ops": names, "spec_fields": specFields}, nil
	}
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var request struct {
			ID   json.RawMessage
			Op   string
			Args Args
		}
		if err := input.Decode(&request); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		reply := handleRequest(ops[request.Op], request.Args)
		reply["id"] = request.ID
		if err := output.Encode(reply); err != nil {
			return err
		}
	}
}

func handleRequest(op Op, args Args) (reply Result) {
	defer func() {
		if reason := recover(); reason != nil {
			reply = buildError("crashed", reason)
		}
	}()
	result, err := op(args)
	switch {
	case err == nil:
		return Result{"result": result}
	case errors.As(err, new(Unsupported)):
		return buildError("unsupported", err)
	default:
		return buildError("refused", err)
	}
}

func buildError(kind string, reason any) Result {
	return Result{"error": Result{"kind": kind, "message": fmt.Sprint(reason)}}
}
