package feature

import (
	"fmt"
	"strings"
)

// Line makes text one line of at most limit bytes, with no control codes.
func Line(text string, limit int) string {
	text = strings.Join(strings.FieldsFunc(text, func(c rune) bool { return c <= ' ' || c >= 0x7f && c <= 0xa0 }), " ")
	return Cut(text, limit)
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
