package web

import (
	"cmp"
	"context"
	"html/template"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"

	"github.com/pawl/pawl/internal/patch"
	"github.com/pawl/pawl/internal/textutil"
)

// longestColoured keeps minified code from the lexers, some of which take far more than linear time.
const longestColoured = 500

// painter colours blocks of a diff for as long as its time lasts, and keeps those of the last drawing.
type painter struct {
	// spent reports whether the drawing has no more time for colours.
	spent     func() bool
	kept, old map[string][]string
	lexers    map[string]chroma.Lexer
}

// begin starts a drawing, which colours until ctx ends.
func (p *painter) begin(ctx context.Context) {
	p.spent, p.old, p.kept = func() bool { return ctx.Err() != nil }, p.kept, map[string][]string{}
}

// paint returns each line's text as HTML.
func (p *painter) paint(path string, lines []patch.Line) []string {
	parts := []string{filepath.Base(path)}
	for _, line := range lines {
		parts = append(parts, string(line.Kind)+line.Text)
	}
	key := textutil.Digest(parts...)
	if code, found := p.old[key]; found {
		p.kept[key] = code
		return code
	}
	code := make([]string, len(lines))
	for i, line := range lines {
		code[i] = template.HTMLEscapeString(line.Text)
	}
	if p.spent() {
		return code
	}
	if lexer := p.lexer(path); lexer != nil {
		for from := 0; from < len(lines); { // each hunk by itself, so that a string which one leaves open ends there
			to := from + leading(lines[from:], func(line patch.Line) bool { return line.Kind != patch.Remark })
			colourSide(lexer, lines[from:to], patch.Removed, code[from:to])
			colourSide(lexer, lines[from:to], patch.Added, code[from:to])
			from = to + 1
		}
	}
	p.kept[key] = code
	return code
}

// lexer asks chroma once for each ending, since that tries every pattern that it knows.
func (p *painter) lexer(path string) chroma.Lexer {
	kind := cmp.Or(filepath.Ext(path), filepath.Base(path))
	if kind == ".txt" { // CMakeLists.txt is no plain text
		kind = filepath.Base(path)
	}
	lexer, known := p.lexers[kind]
	if !known {
		if p.lexers == nil {
			p.lexers = map[string]chroma.Lexer{}
		}
		lexer = lexers.Match(path)
		p.lexers[kind] = lexer
	}
	return lexer
}

// colourSide colours a hunk's lines as one side has them. A line keeps its plain text unless the tokens spell just that.
func colourSide(lexer chroma.Lexer, lines []patch.Line, side byte, code []string) {
	if side == patch.Removed && !slices.ContainsFunc(lines, func(line patch.Line) bool { return line.Kind == side }) {
		return
	}
	var text strings.Builder
	var places []int
	for i, line := range lines {
		if (line.Kind == side || line.Kind == patch.Same) && len(line.Text) <= longestColoured {
			text.WriteString(line.Text + "\n")
			places = append(places, i)
		}
	}
	for n, tokens := range chroma.SplitTokensIntoLines(tokenise(lexer, text.String())) {
		var html, plain strings.Builder
		for _, token := range tokens {
			value := strings.TrimSuffix(token.Value, "\n")
			plain.WriteString(value)
			if class := tokenClass(token.Type); class != "" && value != "" {
				html.WriteString(`<i class="` + class + `">` + template.HTMLEscapeString(value) + "</i>")
			} else {
				html.WriteString(template.HTMLEscapeString(value))
			}
		}
		if n < len(places) && plain.String() == lines[places[n]].Text {
			code[places[n]] = html.String()
		}
	}
}

// tokenise returns the tokens that the lexer finds in good time. chroma reports a fault in a lexer by a panic.
func tokenise(lexer chroma.Lexer, text string) (tokens []chroma.Token) {
	defer func() { _ = recover() }()
	next, err := chroma.Coalesce(lexer).Tokenise(nil, text)
	if err != nil {
		return nil
	}
	for began, token := time.Now(), next(); token != chroma.EOF && time.Since(began) < fullColour; token = next() {
		tokens = append(tokens, token)
	}
	return tokens
}

// tokenClass names one of the few colours of the style sheet, or none.
func tokenClass(t chroma.TokenType) string {
	switch {
	case t.InCategory(chroma.Comment):
		return "c"
	case t == chroma.KeywordType, t.InSubCategory(chroma.LiteralNumber), t.InSubCategory(chroma.NameBuiltin), t == chroma.NameAttribute:
		return "n"
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord, t == chroma.NameTag, t == chroma.GenericHeading, t == chroma.GenericSubheading:
		return "k"
	case t.InSubCategory(chroma.LiteralString):
		return "s"
	case t.InSubCategory(chroma.NameFunction), t == chroma.NameClass, t == chroma.NameDecorator:
		return "f"
	}
	return ""
}
