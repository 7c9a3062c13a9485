package rest

import (
	"errors"
	"net/http"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/internal/technical"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/account"
)

// Internal is the code of an error of no known kind.
const Internal = "internal"

var kinds = []struct {
	err    error
	code   string
	status int
}{
	{provider.ErrUnavailable, "unavailable", http.StatusServiceUnavailable},
	{provider.ErrNoSpace, "no_space", http.StatusInsufficientStorage},
	{provider.ErrTooLarge, "too_large", http.StatusRequestEntityTooLarge},
	{account.ErrUnauthorized, "unauthorized", http.StatusUnauthorized},
	{account.ErrForbidden, "forbidden", http.StatusForbidden},
	{account.ErrQuota, "quota", http.StatusForbidden},
	{account.ErrThrottled, "throttled", http.StatusTooManyRequests},
	{backend.ErrRunning, "running", http.StatusConflict},
	{backend.ErrNotDone, "not_done", http.StatusConflict},
	{backend.ErrInvalid, "invalid", http.StatusBadRequest},
	{backend.ErrNotFound, "not_found", http.StatusNotFound},
}

// Problem is an error as it crosses the network. It matches the kind that its code names.
type Problem struct {
	Code    string `json:"code"`
	Message string `json:"error"`
	Plain   string `json:"plain,omitempty"` // the message for a form, if that differs
	Block   string `json:"block,omitempty"` // of a job, when the fault lies in one
}

// Describe returns an error's problem and HTTP status.
func Describe(err error) (Problem, int) {
	problem := Problem{Code: Internal, Message: err.Error()}
	if plain := technical.Omit(err); plain != problem.Message {
		problem.Plain = plain
	}
	if fault, ok := errors.AsType[*backend.SpecError](err); ok {
		problem.Block = fault.Block
	}
	for _, kind := range kinds {
		if errors.Is(err, kind.err) {
			problem.Code = kind.code
			return problem, kind.status
		}
	}
	return problem, http.StatusInternalServerError
}

// CodeOf guesses the code of an answer without a problem, as to HEAD or from a proxy.
func CodeOf(status int) string {
	if status == http.StatusBadGateway || status == http.StatusGatewayTimeout {
		status = http.StatusServiceUnavailable
	}
	for _, kind := range kinds {
		if kind.status == status {
			return kind.code
		}
	}
	return Internal
}

func (p *Problem) Error() string { return p.Message }

func (p *Problem) Unwrap() error {
	for _, kind := range kinds {
		if kind.code == p.Code {
			return kind.err
		}
	}
	return nil
}
