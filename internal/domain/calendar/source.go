package calendar

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// firstLoadTimeout is how long Source.Calendar waits for master data that it has never had.
const firstLoadTimeout = 2 * time.Second

// Source reads a calendar's file, and picks up edits to it. It is safe for concurrent use.
type Source struct {
	path string
	log  hclog.Logger

	mu sync.Mutex
	// doc is the last version of the file that could be read with all of its master
	// data, and good is the calendar that it gave.
	doc   *document
	good  Calendar
	feeds map[origin]*feed
	// loggedError and loggedSkipped are what was logged last, so that it is not repeated.
	loggedError   string
	loggedSkipped []string
}

// Watch returns a Source for a calendar's file. The file is read on each call of
// Calendar, so there is nothing to close.
func Watch(path string, log hclog.Logger) *Source {
	return &Source{path: path, log: log, feeds: map[origin]*feed{}}
}

// Calendar returns the last good calendar, and an error only if there never was one. A
// calendar is good once it and all of its master data have been read: a partial one
// could lack an event that is under way, and so shrink the pool.
func (s *Source) Calendar(ctx context.Context) (Calendar, error) {
	ctx, cancel := context.WithTimeout(ctx, firstLoadTimeout)
	defer cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	skipped, err := s.refresh(ctx)
	s.logChanges(skipped, err)
	if s.doc == nil {
		return Calendar{}, err
	}
	return s.good, nil
}

// Load reads a calendar and its master data once, and fails on any mistake. It
// also returns the kinds in the master data that the calendar does not define.
func Load(ctx context.Context, path string) (c Calendar, skipped []string, err error) {
	s := Watch(path, hclog.NewNullLogger())
	skipped, err = s.refresh(ctx)
	return s.good, skipped, err
}

// refresh reads the file and its master data again, updates the good calendar as far
// as they allow, and returns all errors.
func (s *Source) refresh(ctx context.Context) (skipped []string, err error) {
	var edited document
	text, err := readFile(s.path)
	if err == nil {
		edited, err = parse(text, s.path)
	}
	if err == nil {
		skipped, err = s.adopt(ctx, &edited)
	}
	if s.doc != nil && s.doc != &edited {
		// The master data stays up to date while an edit is broken.
		_, previousErr := s.adopt(ctx, s.doc)
		err = errors.Join(err, previousErr)
	}
	maps.DeleteFunc(s.feeds, func(o origin, _ *feed) bool { return !edited.reads(o) && !s.doc.reads(o) })
	slices.Sort(skipped)
	return slices.Compact(skipped), err
}

func (d *document) reads(o origin) bool {
	return d != nil && slices.ContainsFunc(d.masterData, func(m masterData) bool { return m.origin == o })
}

// adopt makes doc the good calendar, unless some of its master data has no
// good copy. Master data that fell back on an older copy is an error too.
func (s *Source) adopt(ctx context.Context, doc *document) (skipped []string, err error) {
	calendar, complete := doc.declared, true
	calendar.dated = slices.Clone(calendar.dated)
	for _, m := range doc.masterData {
		if s.feeds[m.origin] == nil {
			s.feeds[m.origin] = &feed{}
		}
		f := s.feeds[m.origin]
		var found masterEvents
		text, readErr := f.read(ctx, m)
		if readErr == nil {
			found, readErr = m.decode(text, doc.kinds)
		}
		if readErr == nil {
			f.lastGood = text
		} else {
			err = errors.Join(err, fmt.Errorf("%s:%d: master data: %w", m.where.Filename, m.where.Start.Line, readErr))
			found, readErr = m.decode(f.lastGood, doc.kinds) // fails if there is no copy
			complete = complete && readErr == nil
		}
		calendar.dated, skipped = append(calendar.dated, found.events...), append(skipped, found.skipped...)
	}
	if complete {
		s.doc, s.good = doc, calendar
	}
	return skipped, err
}

func (s *Source) logChanges(skipped []string, err error) {
	if len(skipped) > 0 && !slices.Equal(skipped, s.loggedSkipped) {
		s.log.Info("skipping master data of kinds that the calendar does not define", "kinds", skipped)
		s.loggedSkipped = skipped
	}
	message := ""
	if err != nil {
		message = err.Error()
	}
	switch {
	case message == s.loggedError:
	case err == nil:
		s.log.Info("the calendar is good again", "file", s.path)
	case s.doc == nil:
		s.log.Error("there is no good calendar yet", "error", message)
	default:
		s.log.Error("keeping the last good copy of what cannot be read in the calendar", "error", message)
	}
	s.loggedError = message
}
