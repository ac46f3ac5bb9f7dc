package evidence

import (
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

func lines(texts []string) []string {
	var cleaned []string
	for _, text := range texts {
		cleaned = append(cleaned, textutil.OneLine(text))
	}
	return cleaned
}

// Count reads "1 task" or "2 tasks".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "criterion"):
		noun = strings.TrimSuffix(noun, "on") + "a"
	default:
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Short abbreviates a commit's hash.
func Short(commit string) string { return textutil.OneLine(commit[:min(len(commit), 7)]) }

// tally reads "2 passed, 1 failed", in the order given and without the zeros.
func tally[K ~string](counts map[K]int, order ...K) string {
	var parts []string
	for _, key := range order {
		if counts[key] > 0 {
			parts = append(parts, strconv.Itoa(counts[key])+" "+string(key))
		}
	}
	return strings.Join(parts, ", ")
}
