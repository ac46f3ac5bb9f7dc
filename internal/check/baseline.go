package check

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// shownFailures bounds Result.Failing, which is stored in history. Comparisons use the whole log.
const shownFailures = 50

// judge names the failures of a check that did not pass, and weighs them against the base's.
func (r *Result) judge(names []string, cutShort bool, baseline []Result) {
	if cutShort && len(names) > 0 {
		names = append(names, unfinished)
	}
	same := func(base Result) bool { return !base.Passed && base.Check.String() == r.Check.String() }
	if i := slices.IndexFunc(baseline, same); i >= 0 {
		names = r.compare(names, baseline[i])
	}
	r.Failing = names[:min(len(names), shownFailures)]
	r.MoreFailing = len(names) - len(r.Failing)
}

// compare returns the names with the new ones first.
func (r *Result) compare(names []string, base Result) []string {
	before := base.Failing
	if base.MoreFailing > 0 {
		before = failuresIn(base.Log, base.Worktree) // if the log is gone, old failures cannot be told from new ones
	}
	if !slices.ContainsFunc(before, isTest) {
		r.Unenforced = true
		return names
	}
	known := map[string]bool{}
	for _, name := range before {
		known[name] = name != tooMany
	}
	var fresh, old []string
	for _, name := range names {
		if known[name] {
			old = append(old, name)
		} else {
			fresh = append(fresh, name)
		}
	}
	switch {
	case len(fresh) > 0:
		r.Detail += fmt.Sprintf("; new since the base: %s", strings.Join(fresh[:min(len(fresh), 3)], ", "))
		if len(fresh) > 3 {
			r.Detail += fmt.Sprintf(" and %d more", len(fresh)-3)
		}
	case !slices.ContainsFunc(names, isTest):
		r.Detail += "; it names no failed test, unlike on the base"
	default:
		r.Tolerated = true
	}
	return append(fresh, old...)
}

const signatureLines = 40

var (
	// volatile matches what differs between two runs of the same failure.
	volatile = regexp.MustCompile(strings.Join([]string{
		`(/private)?(/tmp|/var/tmp|/var/folders)/[^\s:'")]*`,
		`\b0x[0-9a-fA-F]+\b`,
		`\b[0-9a-f]{12,}\b|\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`,
		`\d{4}[-/]\d\d[-/]\d\d(T[\d:._]+Z?)?|\b\d\d?:\d\d:\d\d([.,]\d+)?`,
		`\b(\d+(\.\d+)? ?(ns|µs|us|ms|s|m|h|sec|seconds?))+\b|\(cached\)|duration_ms:? [\d.]+`,
		`(?i:goroutine|pid|seed|port|localhost|127\.0\.0\.1|node)[ :=]+\d+|#PID<[\d.]+>|' \(\d+\) panicked`,
	}, "|"))
)

// Signature is the same for the same failure, whatever its durations, addresses, temporary paths and order of lines.
func Signature(r Result) string {
	text := r.Excerpt
	if r.Worktree != "" {
		text = strings.ReplaceAll(text, r.Worktree, "")
	}
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if len(r.Excerpt) > ExcerptBytes/2 {
		lines = lines[max(0, len(lines)-signatureLines):] // where a long excerpt starts depends on the durations in it
	}
	for i, line := range lines {
		lines[i] = strings.Join(strings.Fields(strings.Trim(volatile.ReplaceAllString(line, "?"), "=-_ ")), " ")
	}
	slices.Sort(lines)
	names := slices.Sorted(slices.Values(r.Failing))
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %t %q %q", r.Check, r.Passed, names, lines))
	return hex.EncodeToString(sum[:8])
}
