package api

import (
	"errors"
	"net/http"
	"time"
)

const (
	// busyRetryAfter is in seconds. Every other 503 asks for a shorter wait.
	busyRetryAfter = 5
	// busyPatience is how long a client that retries at all keeps trying a leader that is only busy.
	busyPatience = 10 * time.Minute
)

// Busy returns the answer of a leader that works, but has no room for a request just now.
func Busy(reason string) *Error {
	return &Error{Code: http.StatusServiceUnavailable, Message: reason + ": try again shortly", RetryAfter: busyRetryAfter}
}

// IsBusy reports whether err is an answer that Busy made.
func IsBusy(err error) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && answer.Code == http.StatusServiceUnavailable && answer.RetryAfter == busyRetryAfter
}
