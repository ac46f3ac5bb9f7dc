package plan

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
)

// decode turns a file into text, and returns the function that turns text back into a file of the same encoding.
// Bytes that are not valid UTF-8 pass through both unchanged.
func decode(raw []byte) (text string, encode func(string) []byte) {
	for mark, order := range map[string]unicode.Endianness{"\xff\xfe": unicode.LittleEndian,
		"\xfe\xff": unicode.BigEndian} {
		if !bytes.HasPrefix(raw, []byte(mark)) {
			continue
		}
		// Neither direction fails: each replaces what it cannot convert.
		utf16 := unicode.UTF16(order, unicode.IgnoreBOM)
		decoded, _ := utf16.NewDecoder().Bytes(raw[len(mark):])
		return string(decoded), func(s string) []byte {
			encoded, _ := utf16.NewEncoder().Bytes([]byte(s))
			return append([]byte(mark), encoded...)
		}
	}
	const mark = "\xef\xbb\xbf"
	if rest, ok := bytes.CutPrefix(raw, []byte(mark)); ok {
		return string(rest), func(s string) []byte { return []byte(mark + s) }
	}
	return string(raw), func(s string) []byte { return []byte(s) }
}
