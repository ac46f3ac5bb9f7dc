package plan

import (
	"strings"
	"unicode"
)

// maxSlug is in bytes, and leaves room in a file name for a suffix.
const maxSlug = 100

// Slug makes s safe as one git ref component and as a file name. It keeps letters of any language, and their case.
// With nothing to keep it returns "plan".
func Slug(s string) string {
	var b strings.Builder
	gap := ""
	for _, r := range s {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && r != '_' {
			if r == '.' && gap == "" {
				gap = "."
			} else {
				gap = "-"
			}
			continue
		}
		if b.Len() >= maxSlug {
			break
		}
		if b.Len() > 0 {
			b.WriteString(gap)
		}
		gap = ""
		b.WriteRune(r)
	}
	if stem, ok := strings.CutSuffix(b.String(), ".lock"); ok {
		return stem + "-lock"
	}
	if b.Len() == 0 {
		return "plan"
	}
	return b.String()
}

// NameFor makes a short name of a sentence.
func NameFor(text string) string {
	words := strings.Split(Slug(strings.ToLower(text)), "-")
	return Slug(strings.Join(words[:min(len(words), 6)], "-"))
}
