package workspace

import (
	"regexp"
	"strings"

	"github.com/pawl/pawl/internal/store"
)

var (
	// A trailer goes on in the lines after it that are indented.
	trailerBlock = regexp.MustCompile(`\A(?:\n[\w-]+:.*(?:\n[ \t].*)*)+\z`)
	ownTrailer   = regexp.MustCompile(`(?m)^Pawl-.*(?:\n[ \t].*)*\n?`)
)

// Message makes a text of pawl's fit for a commit: it has no secrets, and no line that `subject` forbids.
func (f *Feature) Message(text string) string {
	lines := strings.Split(f.Mask(text), "\n")
	for i, line := range lines {
		// These are matched exactly, and git unfolds a trailer with a space.
		if key, _, _ := strings.Cut(line, ": "); key != store.TrailerFeature && key != store.TrailerTask {
			lines[i] = f.Spec.Settings.FitLines(line)
		}
	}
	return strings.Join(lines, "\n")
}

// WithTrailers ends a message in pawl's trailers. They join the message's own, which git would otherwise no longer find,
// unless one of those would then pass for pawl's.
func WithTrailers(text, trailers string) string {
	text, gap := strings.TrimSpace(text), "\n\n"
	if own := trailersOf(text); own != "" && !ownTrailer.MatchString(own) {
		gap = "\n"
	}
	return text + gap + strings.TrimSpace(trailers) + "\n"
}

// trailersOf returns the last paragraph of a trimmed message's body, if that has only trailers.
func trailersOf(text string) string {
	if at := strings.LastIndex(text, "\n\n"); at >= 0 && trailerBlock.MatchString(text[at+1:]) {
		return text[at+2:]
	}
	return ""
}
