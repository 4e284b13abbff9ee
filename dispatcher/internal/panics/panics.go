// Package panics turns a panic into an error, so that a bug which one sim's data
// triggers fails that sim and not the dispatcher.
package panics

import (
	"fmt"
	"runtime/debug"
)

// Error is a panic that was caught.
type Error struct {
	Message string
	Stack   []byte
}

func (e *Error) Error() string { return "panic: " + e.Message }

// Guard returns a function that runs f, and returns an *Error if f panics. A
// panic can be caught only on its own goroutine, so every goroutine that a task
// starts needs a Guard too: group.Go(panics.Guard(func() error { ... })).
func Guard(f func() error) func() error {
	return func() (err error) {
		defer func() {
			if value := recover(); value != nil {
				err = &Error{Message: fmt.Sprint(value), Stack: debug.Stack()}
			}
		}()
		return f()
	}
}
