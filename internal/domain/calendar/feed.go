package calendar

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

const (
	fetchTimeout = 30 * time.Second
	// retryAfter is the longest wait before a failed download is tried again.
	retryAfter = 15 * time.Second
)

// feed keeps the copies of one source of master data. Its Source's lock guards it.
type feed struct {
	// lastGood is the last copy that could be read.
	lastGood []byte
	// latest is the last download that has ended, and running the one that has not.
	latest, running *download
}

// download is one HTTP request for master data. Read its other fields only once done is closed.
type download struct {
	done  chan struct{}
	body  []byte
	err   error
	ended time.Time
}

// read returns the newest copy. A URL is downloaded in the background, and
// only its very first download is waited for, until ctx ends.
func (f *feed) read(ctx context.Context, m masterData) ([]byte, error) {
	if m.url == "" {
		return readFile(m.name)
	}
	if f.running == nil && (f.latest == nil || f.latest.due(m.refresh)) {
		f.running = startDownload(m.origin)
	}
	if f.running != nil {
		if f.latest == nil {
			select {
			case <-f.running.done:
			case <-ctx.Done():
			}
		}
		select {
		case <-f.running.done:
			f.latest, f.running = f.running, nil
		default:
		}
	}
	if f.latest == nil {
		return nil, fmt.Errorf("%s has not answered yet", m.name)
	}
	return f.latest.body, f.latest.err
}

func (d *download) due(refresh time.Duration) bool {
	if d.err != nil {
		refresh = min(refresh, retryAfter)
	}
	return time.Since(d.ended) >= refresh
}

func startDownload(from origin) *download {
	d := &download{done: make(chan struct{})}
	go func() {
		defer close(d.done)
		d.body, d.err = from.get()
		d.ended = time.Now()
	}()
	return d
}

func (o origin) get() ([]byte, error) {
	response, err := (&http.Client{Timeout: fetchTimeout}).Get(o.url)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // without the URL's query
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.name, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", o.name, response.Status)
	}
	return readBounded(response.Body, o.name)
}
