package check

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/pawl/pawl/internal/textutil"
)

// elided stands in a value for what only the running shell knows.
const elided = "…"

// The quoting of a here-document's body, in which sh expands variables unless the delimiter is quoted.
const inDocument, inQuotedDocument = '<', '>'

var documentEscaper = strings.NewReplacer(`\`, `\\`, "$", `\$`, "`", "\\`")

// value is what a word means, with the origin of each byte, so that a change to it can be made in the source.
type value struct {
	text    []byte
	origins []origin
}

// origin is the part of the source that gave a byte, and the quote that it stands in, or 0.
type origin struct {
	from, to int
	quote    byte
}

// valueOf removes a word's quotes, and expands `~` and the given variables.
func (s *source) valueOf(word *syntax.Word, quote byte, variables map[string]string) value {
	var v value
	v.read(s, word.Parts, quote, variables)
	return v
}

func (v *value) read(s *source, parts []syntax.WordPart, quote byte, variables map[string]string) {
	for _, part := range parts {
		whole := origin{offset(part.Pos()), s.within(part.End()), quote}
		switch part := part.(type) {
		case *syntax.Lit:
			v.readLiteral(s.text, whole, variables["HOME"])
		case *syntax.SglQuoted:
			if part.Dollar {
				v.add(elided, whole)
				continue
			}
			for i := whole.from + 1; i < whole.to-1; i++ {
				v.add(s.text[i:i+1], origin{i, i + 1, '\''})
			}
		case *syntax.DblQuoted:
			v.read(s, part.Parts, '"', variables)
		default:
			text, known := variables[strings.Trim(s.of(part), "${}")]
			if !known || len(v.text) > maxCommand {
				text = elided
			}
			v.add(text, whole)
		}
	}
}

func (v *value) readLiteral(text string, whole origin, home string) {
	for i := whole.from; i < whole.to; i++ {
		here, rest := origin{i, i + 1, whole.quote}, text[i+1:whole.to]
		escapes := text[i] == '\\' && rest != "" && whole.quote != inQuotedDocument
		switch {
		case escapes && rest[0] == '\n':
			i++
		case escapes && (whole.quote == 0 || strings.ContainsAny(rest[:1], "$`\"\\")):
			v.add(rest[:1], origin{i, i + 2, whole.quote})
			i++
		case text[i] == '~' && home != "" && (rest == "" || rest[0] == '/') && startsPath(v.text):
			v.add(home, here) // also where sh would leave it, as in --prefix=~/app, since many programs do not
		default:
			v.add(text[i:i+1], here)
		}
	}
}

func (v *value) add(text string, from origin) {
	v.text = append(v.text, text...)
	for range len(text) {
		v.origins = append(v.origins, from)
	}
}

// inSource returns the edit of the source that makes e in the value, which must not be empty.
func (v value) inSource(e edit) edit {
	// An expansion can only be replaced whole.
	for e.from > 0 && e.from < len(v.text) && v.origins[e.from-1] == v.origins[e.from] {
		e.from--
		e.text = string(v.text[e.from:e.from+1]) + e.text
	}
	for e.to > 0 && e.to < len(v.text) && v.origins[e.to-1] == v.origins[e.to] {
		e.text += string(v.text[e.to : e.to+1])
		e.to++
	}
	var first, last origin
	switch {
	case e.from < e.to:
		first, last = v.origins[e.from], v.origins[e.to-1]
	case e.from == 0:
		first = origin{v.origins[0].from, v.origins[0].from, v.origins[0].quote}
		last = first
	default:
		before := v.origins[e.from-1]
		first = origin{before.to, before.to, before.quote}
		last = first
	}
	switch first.quote {
	case inDocument:
		return edit{first.from, last.to, documentEscaper.Replace(e.text)}
	case inQuotedDocument:
		return edit{first.from, last.to, e.text}
	}
	// Close the quote that is open, and open the one that the rest expects.
	return edit{first.from, last.to, strings.Trim(string(first.quote)+textutil.Quote(e.text)+string(last.quote), "\x00")}
}
