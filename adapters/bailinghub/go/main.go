// The adapter for BailingHub's Go SDK. Build it in a Go workspace that holds your copy of the SDK.
package main

import (
	"fmt"
	"log"
	"runtime"
	"strconv"
	"strings"

	sdk "github.com/bailinghub/bailinghub/sdk/go/bailingconnect"

	"hubspec/adapter/protocol"
)

type (
	args   = protocol.Args
	result = protocol.Result
)

// The SDK has no defaults: these are the values in its README.
const (
	windowSeconds = 300
	ticketSeconds = 7200
)

var rateLimitUnits = map[string]string{"1s": "s", "1m": "min", "1h": "hour", "1d": "day"}

func main() {
	err := protocol.Serve("BailingHub Go SDK", "on "+runtime.Version(), map[string]protocol.Op{
		"call.sign":       timed(signCall),
		"call.verify":     timed(verifyCall),
		"callback.verify": timed(verifyCallback),
		"authz.respond":   timed(respondToProbe),
		"ticket.sign":     signTicket,
		"spec.build":      buildSpec,
		"client.run":      run,
		"client.job":      func(a args) (result, error) { return buildResult(newClient(a).GetJob(a.JobID)) },
		"client.send": func(a args) (result, error) {
			return buildResult(newClient(a).Send(a.RequestID, a.Channel, a.To, a.Text))
		},
	})
	if err != nil {
		log.Fatal(err)
	}
}

func timed(op func(args, int64) (result, error)) protocol.Op {
	return func(a args) (result, error) {
		timestamp, err := strconv.ParseInt(strings.Trim(string(a.Timestamp), `"`), 10, 64)
		if err != nil {
			return nil, protocol.Unsupported("the timestamp is an int64")
		}
		return op(a, timestamp)
	}
}

func signCall(a args, timestamp int64) (result, error) {
	return result{"signature": sdk.SignToolCall(a.Secret, timestamp, a.Method, a.Path, a.Body, a.Subject, a.JobID)}, nil
}

func verifyCall(a args, timestamp int64) (result, error) {
	valid := sdk.VerifyToolCall(a.Secret, a.Method, a.Path, a.Body, timestamp, a.Signature, a.Subject, a.JobID, windowSeconds)
	return result{"valid": valid}, nil
}

func verifyCallback(a args, timestamp int64) (result, error) {
	return result{"valid": sdk.VerifyCallback(a.Secret, a.Body, timestamp, a.Signature, windowSeconds*1000)}, nil
}

func respondToProbe(a args, timestamp int64) (result, error) {
	var seen *string
	authorize := func(subject string) bool {
		seen = &subject
		if a.Authorize == "throw" {
			panic("the permission store is down")
		}
		return a.Authorize == "allow"
	}
	status, body := sdk.AuthzProbeResponse(a.Secret, a.Method, a.Path, a.Body, timestamp, a.Signature, a.Subject, a.JobID, authorize)
	return result{"status": status, "authorized": body["authorized"], "seen_subject": seen}, nil
}

func signTicket(a args) (result, error) {
	if a.ExpiresAt != nil {
		ticket, err := sdk.SignTicketExpiresAt(a.Token, a.UID, *a.ExpiresAt)
		return result{"ticket": ticket}, err
	}
	ticket, err := sdk.SignTicket(a.Token, a.UID, ticketSeconds)
	return result{"ticket": ticket}, err
}

func buildSpec(a args) (result, error) {
	var tools []sdk.Tool
	for _, t := range a.Tools {
		tool := sdk.Tool{
			Name: t.Name, Method: t.Method, Path: t.Path, Description: t.Summary, Scope: t.Scope, Risk: t.Risk,
			RequiresSubject: t.SubjectRequired, Confirm: t.ApprovalRequired, ConfirmWhen: t.ApprovalWhen,
			Readonly: t.Readonly, Idempotent: t.Idempotent, TimeoutMs: t.TimeoutMs, Sensitive: t.AuditSensitive,
		}
		if limit := t.RateLimit; limit != nil {
			tool.RateLimit = fmt.Sprintf("%d/%s", limit.Count, rateLimitUnits[limit.Window])
		}
		for _, p := range t.Params {
			tool.Params = append(tool.Params, sdk.Param{Name: p.Name, In: p.In, Type: p.Type, Required: p.Required})
		}
		tools = append(tools, tool)
	}
	return result{"spec": sdk.BuildOpenAPISpec(a.Title, a.Version, tools, nil)}, nil
}

func run(a args) (result, error) {
	if a.CallbackURL != "" {
		return nil, protocol.Unsupported("Run takes no callback URL")
	}
	return buildResult(newClient(a).Run(a.RequestID, a.Route, a.Input, a.Metadata))
}

func newClient(a args) *sdk.HubClient {
	return sdk.NewHubClient(a.BaseURL, a.Token)
}

// The SDK leaves parsing to its caller, so the response is text.
func buildResult(body []byte, err error) (result, error) {
	return result{"response": string(body)}, err
}
