package feature

import "strings"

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
