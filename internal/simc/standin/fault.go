package standin

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"syscall"
	"time"
)

const (
	exitSegfault = 11
	// exitAbort is what a shell reports for SIGABRT. Go's runtime would answer the signal itself with a stack dump.
	exitAbort = 134
)

// fault is a way to fail on purpose.
type fault string

const (
	faultSegv     fault = "segv"
	faultOOM      fault = "oom"
	faultHang     fault = "hang"
	faultHangDeaf fault = "hang_deaf"
	faultNaN      fault = "nan"
	faultError    fault = "error"
	faultNoLocale fault = "no_locale"
)

func parseFault(text string) (fault, error) {
	switch f := fault(text); f {
	case "", faultSegv, faultOOM, faultHang, faultHangDeaf, faultNaN, faultError, faultNoLocale:
		return f, nil
	}
	return "", errors.New("use segv, oom, hang, hang_deaf, nan, error or no_locale")
}

// faultFires reports whether the configured fault should happen now. standin_fault_chance is drawn anew for the
// baseline and each set. With standin_fault_once, only the process that creates that file gets the fault.
func (s *settings) faultFires() bool {
	if rand.Float64() >= s.faultChance {
		return false
	}
	if s.faultOnce == "" {
		return true
	}
	marker, err := os.OpenFile(s.faultOnce, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	return err == nil && marker.Close() == nil
}

// injectFault causes the configured fault in the middle of a phase. It reports whether the phase's result must
// be NaN.
func (e *engine) injectFault(ctx context.Context, s *settings) (nan bool) {
	if s.fault == "" || s.fault == faultError || s.fault == faultNoLocale || ctx.Err() != nil || !s.faultFires() {
		return false
	}
	switch s.fault {
	case faultSegv:
		e.announceSignal("Segmentation fault")
		e.tracer.record(ProcessEnd, "", int(e.iterations.Load()))
		os.Exit(exitSegfault)
	case faultOOM:
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		sleepForEver()
	case faultHang:
		<-ctx.Done()
	case faultHangDeaf:
		sleepForEver()
	case faultNaN, faultError, faultNoLocale:
	}
	return s.fault == faultNaN
}

// abortForLocale ends the process as SimC's HTML report does where the en_US.UTF-8 locale is missing.
func (e *engine) abortForLocale() {
	e.console.printError("terminate called after throwing an instance of 'std::runtime_error'")
	e.console.printError("  what():  locale::facet::_S_create_c_locale name not valid")
	e.tracer.record(ProcessEnd, "", int(e.iterations.Load()))
	os.Exit(exitAbort)
}

func sleepForEver() {
	for {
		time.Sleep(time.Hour)
	}
}
