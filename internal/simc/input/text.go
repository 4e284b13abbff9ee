package input

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// gzipMagic starts every gzip file.
const gzipMagic = "\x1f\x8b"

// Text returns the text that Read sees in r: gunzipped if need be, and decoded by its byte order mark.
// Bad gzip is an *Error, from Text or from the reader that it returns. Text applies no limit.
func Text(r io.Reader) (io.Reader, error) {
	source := &watchedReader{r: r}
	buffered := bufio.NewReaderSize(source, bufferSize)
	magic, _ := buffered.Peek(len(gzipMagic))
	if source.err != nil {
		return nil, source.err
	}
	var plain io.Reader = buffered
	if string(magic) == gzipMagic {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, source.blame(err)
		}
		plain = gzipReader{unzipped, source}
	}
	return transform.NewReader(plain, unicode.BOMOverride(transform.Nop)), nil
}

// watchedReader remembers a failure of r. Without that, a broken connection and a truncated gzip file
// would look the same.
type watchedReader struct {
	r   io.Reader
	err error
}

func (w *watchedReader) Read(b []byte) (int, error) {
	n, err := w.r.Read(b)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

// blame attributes an error of gzip to the underlying reader or to the input.
func (w *watchedReader) blame(err error) error {
	if w.err != nil {
		return w.err
	}
	return &Error{Cause: fmt.Sprintf("the input is damaged gzip (%v)", err), Try: "compress it again, or send it as plain text"}
}

type gzipReader struct {
	r      *gzip.Reader
	source *watchedReader
}

func (g gzipReader) Read(b []byte) (int, error) {
	n, err := g.r.Read(b)
	if err != nil && !errors.Is(err, io.EOF) {
		err = g.source.blame(err)
	}
	return n, err
}
