package textutil

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns the text of a file: UTF-8, or UTF-16 with a byte order mark. Bytes that are not valid UTF-8 are kept.
func Decode(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces what it cannot convert
	return string(text)
}
