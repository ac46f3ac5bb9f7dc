// Package textutil decodes, cleans, shortens, quotes and hashes text.
package textutil

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// Line is OneLine, cut to at most limit bytes.
func Line(text string, limit int) string { return Cut(OneLine(text), limit) }

// FirstLine is the first line of text that says something.
func FirstLine(text string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return first
}

// Cut shortens text to at most limit bytes, and shows that it did.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
}

// MaxText bounds what a person says to a feature at once.
const MaxText = 64 << 10

// CheckSize refuses a person's text that is over MaxText. What names it, as in "a note".
func CheckSize(text, what string) error {
	if len(text) > MaxText {
		return fmt.Errorf("%s has %d bytes, and the limit is %d; put it in a file and name that", what, len(text), MaxText)
	}
	return nil
}

// Digest returns a short hash of its parts.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// FindID returns the id among ids that a person means by typed, or "": case may differ, and "2" may stand for "T2".
func FindID(ids []string, typed string) string {
	found := ""
	for _, id := range ids {
		if id == typed {
			return id
		}
		if found == "" && (strings.EqualFold(id, typed) || strings.EqualFold(id, "T"+typed)) {
			found = id
		}
	}
	return found
}

// Bounded gathers text, and refuses what would take it past Limit bytes.
type Bounded struct {
	Limit int
	text  strings.Builder
}

// Write implements io.Writer.
func (b *Bounded) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > b.Limit {
		return 0, fmt.Errorf("the text is over the limit of %d MB", b.Limit>>20)
	}
	return b.text.Write(p)
}

func (b *Bounded) String() string { return b.text.String() }
