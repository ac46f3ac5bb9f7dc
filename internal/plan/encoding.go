package plan

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"

	"github.com/pawl/pawl/internal/textutil"
)

// decode returns a file's text, and the function that turns edited text back into a file of the same encoding.
func decode(raw []byte) (text string, encode func(string) []byte) {
	return textutil.Decode(raw), func(edited string) []byte { return encodeLike(raw, edited) }
}

// encodeLike gives text the byte order mark, and the encoding, of the original file.
func encodeLike(original []byte, text string) []byte {
	order := unicode.LittleEndian
	switch {
	case bytes.HasPrefix(original, []byte("\xff\xfe")):
	case bytes.HasPrefix(original, []byte("\xfe\xff")):
		order = unicode.BigEndian
	case bytes.HasPrefix(original, []byte("\ufeff")):
		return []byte("\ufeff" + text)
	default:
		return []byte(text)
	}
	// The encoder cannot fail: it replaces what it cannot convert.
	data, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().Bytes([]byte("\ufeff" + text))
	return data
}
