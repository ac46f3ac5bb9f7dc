package plan

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var jsonFenceLine = regexp.MustCompile("(?m)^[ \t]*(```|~~~)")

// jsonCause says in words why a text is not JSON and what to do about it, and at which byte. The parser only names the
// first character that it cannot take, which is often on the line after the slip.
func jsonCause(text string, syntax *json.SyntaxError) (at int, cause string) {
	const spaces = " \t\r\n"
	at = max(int(syntax.Offset)-1, 0)
	before, rest := strings.TrimRight(text[:at], spaces), text[at:]
	previous := max(len(before)-1, 0)
	char, _ := utf8.DecodeRuneInString(rest)
	said := func(words string) bool { return strings.Contains(syntax.Error(), words) }
	is := func(chars string) bool { return strings.ContainsRune(chars, char) }
	afterItem := said("after object key:value pair") || said("after array element")
	// A chat's answer has a sentence above its fence.
	if fence := jsonFenceLine.FindStringIndex(text); fence != nil && (fence[0] <= at || jsonStart(text) == "") {
		return fence[0], "a Markdown code fence; keep only what is inside it"
	}
	switch {
	case strings.Trim(text, spaces) == "":
		return 0, "the file is empty"
	case said("unexpected end"):
		return len(strings.TrimRight(text, spaces)) - 1, "it ends too early; close every quote and bracket"
	case said("in string literal"):
		return at, `a line break, tab or control character in a string; close the quote, or write \n or \t`
	case said("escape"):
		return at, `a backslash that starts no escape; write it as \\`
	case strings.HasPrefix(rest, "<<<<<<<"):
		return at, "a merge conflict; resolve it"
	case strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "/*") || is("#"):
		return at, "a comment, which JSON does not allow; remove it"
	case is("]}") && strings.HasSuffix(before, ","):
		return previous, "a trailing comma; remove it"
	case is(",") && strings.Trim(rest[1:], spaces) == "":
		return at, "a trailing comma; remove it"
	case is("'"):
		return at, `single quotes; use double quotes (")`
	case is("“”„‘’"):
		return at, `curly quotes; use straight double quotes (")`
	case char > unicode.MaxASCII && unicode.In(char, unicode.Z, unicode.Cf):
		return at, "a no-break space or another invisible character; remove it"
	case said("after top-level value"):
		return at, "more text after the end of the JSON; remove it, or the bracket that closes too early"
	case before == "":
		return at, "text before the start of the JSON; remove it"
	case afterItem && is("]}"):
		return at, "a bracket that does not match the one that is open"
	case afterItem && is(`"{[`), afterItem && len(before) < at && unicode.IsDigit(char):
		return previous, "a missing comma; add one after the value"
	case afterItem && strings.HasSuffix(before, `"`):
		return at, `a quote inside a string, or a missing comma; write such a quote as \"`
	case said("after object key") && !afterItem:
		return previous, "a missing colon; add one after the key"
	case is(","):
		return at, "a comma with no value before it"
	case said("object key string") && (unicode.IsLetter(char) || unicode.IsDigit(char)):
		return at, "a key without quotes; put it in double quotes"
	case said("in literal") || said("beginning of value") && unicode.IsLetter(char):
		return at, "a word without quotes; only true, false and null, in lower case, need none"
	}
	return at, syntax.Error()
}

// jsonStart returns the bracket that a text starts with, if any.
func jsonStart(text string) string {
	if text = strings.TrimSpace(text); text != "" && (text[0] == '{' || text[0] == '[') {
		return text[:1]
	}
	return ""
}
