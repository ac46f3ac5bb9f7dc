package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// Spellings lists those of a value's spellings that are on one line, to search for.
func Spellings(value string) []string {
	var lines []string
	for _, spelling := range spellings(value) {
		if !bytes.Contains(spelling, []byte("\n")) {
			lines = append(lines, string(spelling))
		}
	}
	return lines
}

// spellings returns a value as it is, and in the encodings that configuration files and programs' output use.
func spellings(value string) [][]byte {
	if value == "" {
		return nil
	}
	all := []string{value}
	for _, escapeHTML := range []bool{false, true} {
		var quoted strings.Builder
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(escapeHTML)
		_ = encoder.Encode(value) // a string always encodes
		all = append(all, quoted.String()[1:quoted.Len()-len("\"\n")])
	}
	if len(value) >= minLength { // a shorter one's encodings would turn up by chance
		inHex := hex.EncodeToString([]byte(value))
		all = append(all, inHex, strings.ToUpper(inHex), url.PathEscape(value), url.QueryEscape(value),
			strings.ReplaceAll(url.QueryEscape(value), "+", "%20"))
		all = slices.Concat(all, inBase64(base64.RawStdEncoding, value), inBase64(base64.RawURLEncoding, value))
	}
	slices.Sort(all)
	var spelt [][]byte
	for _, spelling := range slices.Compact(all) {
		spelt = append(spelt, []byte(spelling))
	}
	return spelt
}

// inBase64 returns the three ways in which a value shows inside a longer encoded text, such as "user:value", less
// the characters at its ends that depend on its neighbours.
func inBase64(encoding *base64.Encoding, value string) []string {
	var forms []string
	for before := range 3 {
		encoded := encoding.EncodeToString(append(bytes.Repeat([]byte{0}, before), value...))
		forms = append(forms, encoded[(before*8+5)/6:(before+len(value))*8/6])
	}
	return forms
}
