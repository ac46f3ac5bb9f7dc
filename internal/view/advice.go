package view

import "io"

// Advice writes where a plan is weak, or could go faster.
func Advice(w io.Writer, advice []string) {
	var out sheet
	if len(advice) > 0 {
		out.heading("Could be better")
	}
	for _, text := range advice {
		out.hang("  - ", text)
	}
	out.flush(w)
}
