package secret

import (
	"bytes"
	"io"
	"slices"
	"strings"
)

// Placeholder stands in for a secret. It is safe inside a JSON string.
const Placeholder = "[masked]"

// Mask replaces each of values in text, also in its usual encodings.
func Mask(text string, values []string) string {
	if len(values) == 0 {
		return text
	}
	var masked strings.Builder
	w := NewWriter(&masked, values)
	_, _ = io.WriteString(w, text) // a Builder cannot fail
	_ = w.Close()
	return masked.String()
}

// NewWriter returns a writer that masks as Mask does, even when a secret is split between writes. It holds back only
// bytes that may be the start of a secret. Close writes those, and leaves w open.
func NewWriter(w io.Writer, values []string) io.WriteCloser {
	return replacing(w, values, Placeholder)
}

func replacing(w io.Writer, values []string, placeholder string) io.WriteCloser {
	var secrets [][]byte
	for _, value := range values {
		secrets = append(secrets, spellings(value)...)
	}
	return &writer{to: w, secrets: secrets, placeholder: placeholder}
}

type writer struct {
	to          io.Writer
	secrets     [][]byte
	placeholder string
	held        []byte // may be the start of a secret
	covered     int    // how much of held is inside a secret whose placeholder is already written
	out         []byte
}

type span struct{ start, end int }

func (w *writer) Write(p []byte) (int, error) {
	if len(w.secrets) == 0 {
		return w.to.Write(p)
	}
	w.held = append(w.held, p...)
	if err := w.release(w.undecided()); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *writer) Close() error { return w.release(len(w.held)) }

// undecided returns the first position from which held is the unfinished start of a secret.
func (w *writer) undecided() int {
	first := len(w.held)
	for _, secret := range w.secrets {
		for i := max(0, len(w.held)-len(secret)+1); i < first; i++ {
			if w.held[i] == secret[0] && bytes.HasPrefix(secret, w.held[i:]) {
				first = i
			}
		}
	}
	return first
}

// release writes held[:n]. Secrets that overlap become one placeholder, so that no part of either shows.
func (w *writer) release(n int) error {
	w.out = w.out[:0]
	done := w.covered
	for _, s := range w.find(n) {
		if s.start >= done {
			w.out = append(append(w.out, w.held[done:s.start]...), w.placeholder...)
		}
		done = max(done, s.end)
	}
	if done < n {
		w.out = append(w.out, w.held[done:n]...)
	}
	w.covered = max(0, done-n)
	w.held = w.held[:copy(w.held, w.held[n:])]
	if len(w.out) == 0 {
		return nil
	}
	_, err := w.to.Write(w.out)
	return err
}

// find returns the secrets that start before n, in order.
func (w *writer) find(n int) []span {
	var spans []span
	for _, secret := range w.secrets {
		for from := 0; from < n; from++ {
			i := bytes.Index(w.held[from:], secret)
			from += i
			if i < 0 || from >= n {
				break
			}
			spans = append(spans, span{from, from + len(secret)})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	return spans
}
