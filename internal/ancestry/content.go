package ancestry

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textmerge"
)

// versionsAtOnce bounds how many versions of a file are in memory.
const versionsAtOnce = 64

// file is a path's mode and blob. Both are "" where it is missing.
type file struct{ mode, blob string }

// change is what happened to a path in the commit with this number.
type change struct {
	commit        int
	before, after file
}

// applied reports whether target, at some commit of its own line, had all the changes of the work. A squash leaves
// no other trace, and what was edited after it does not matter.
func (w work) applied(ctx context.Context, target string) (bool, error) {
	wanted, err := w.wanted(ctx)
	if err != nil || len(wanted) == 0 {
		return false, err
	}
	paths := slices.Sorted(maps.Keys(wanted))
	input := target + "\n^" + w.from + "\n"
	if !strings.ContainsAny(strings.Join(paths, ""), "\r\n") {
		input += "--\n" + strings.Join(paths, "\n") + "\n"
	}
	history, count, err := w.changes(ctx, input, "log", "--reverse", "--first-parent", "--diff-merges=first-parent", "--root",
		"--format=%H", "--stdin")
	if err != nil || count == 0 {
		return false, err
	}
	now, err := w.repo.BlobsAt(ctx, slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return len(history[path]) > 0 || strings.Contains(path, "\n")
	}), target)
	if err != nil {
		return false, err
	}
	// The file that has changed least is the quickest to say no.
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(len(history[a]), len(history[b])) })
	candidates := make([]int, count)
	for i := range candidates {
		candidates[i] = i + 1
	}
	for _, path := range paths {
		at := func(commit int) file {
			edits := history[path]
			switch i, _ := slices.BinarySearchFunc(edits, commit+1, func(c change, n int) int { return c.commit - n }); {
			case i > 0:
				return edits[i-1].after
			case len(edits) > 0:
				return edits[0].before
			}
			return file{wanted[path][0].before.mode, now[0][path]}
		}
		for _, c := range wanted[path] {
			versions := map[file]bool{}
			for _, commit := range candidates {
				versions[at(commit)] = false
			}
			if err := w.markHaving(ctx, versions, c); err != nil {
				return false, err
			}
			if candidates = slices.DeleteFunc(candidates, func(commit int) bool { return !versions[at(commit)] }); len(candidates) == 0 {
				return false, nil
			}
		}
	}
	return true, nil
}

// wanted returns the work's changes by path: the whole of each, and its last, which may take back what was merged.
func (w work) wanted(ctx context.Context) (map[string][]change, error) {
	wanted, _, err := w.changes(ctx, "", "diff", w.from, w.tip)
	if err != nil {
		return nil, err
	}
	steps, _, err := w.changes(ctx, "", "log", "--no-merges", "--topo-order", "--format=%H", w.tip, "^"+w.from, "^"+w.spec.Base)
	if err != nil {
		return nil, err
	}
	for path, edits := range steps {
		last, whole := edits[0], wanted[path]
		if len(whole) == 0 && last.after == edits[len(edits)-1].before || len(whole) > 0 && last.after == whole[0].after && len(edits) > 1 {
			wanted[path] = append(whole, last)
		}
	}
	// People leave the plan's marks out, or delete the plan. But a last task that needed no change has only its mark.
	code, noop := maps.Clone(wanted), false
	for _, c := range w.log {
		if w.isWork(c) {
			noop = c.Trailer(store.TrailerResult) == "noop"
		}
	}
	if !noop {
		w.dropPlan(code)
	}
	if len(code) == 0 {
		return wanted, nil
	}
	return code, nil
}

func (w work) dropPlan(changes map[string][]change) {
	if w.spec.Plan != nil && len(w.spec.Plan.Tasks) > 0 {
		plan := w.spec.PlanFiles(w.spec.Plan)
		maps.DeleteFunc(changes, func(path string, _ []change) bool { return plan.Has(path) })
	}
}

// changes runs a diff or a log, and returns the changes by path in the order printed, and the number of commits.
func (w work) changes(ctx context.Context, input string, args ...string) (map[string][]change, int, error) {
	out, err := w.repo.Feed(ctx, input, append(args, "-z", "--raw", "--no-abbrev", "--no-renames", "--no-relative",
		"--ignore-submodules=none")...)
	side := func(mode, blob string) file {
		if mode == "000000" {
			return file{}
		}
		return file{mode, blob}
	}
	changes, count := map[string][]change{}, 0
	records := strings.Split(out, "\x00")
	for i := 0; i+1 < len(records); i++ {
		if fields := strings.Fields(records[i]); len(fields) == 5 {
			i++
			changes[records[i]] = append(changes[records[i]],
				change{count, side(strings.TrimPrefix(fields[0], ":"), fields[2]), side(fields[1], fields[3])})
		} else {
			count++
		}
	}
	return changes, count, err
}

// markHaving sets those versions of a file to true that a merge of the change would leave as they are.
func (w work) markHaving(ctx context.Context, versions map[file]bool, c change) error {
	var unsure []file
	for version := range versions {
		switch {
		case c.before.mode != c.after.mode && version.mode != c.after.mode:
		case version.blob == c.after.blob || c.before.blob == c.after.blob:
			versions[version] = true
		case version.blob != c.before.blob && version.regular() && c.before.regular() && c.after.regular():
			unsure = append(unsure, version)
		}
	}
	if len(unsure) == 0 {
		return nil
	}
	sides, err := w.texts(ctx, []file{c.before, c.after})
	if err != nil || strings.Contains(sides[0], "\x00") || strings.Contains(sides[1], "\x00") {
		return err
	}
	mayHave := sieve(sides[0], sides[1])
	for chunk := range slices.Chunk(unsure, versionsAtOnce) {
		texts, err := w.texts(ctx, chunk)
		if err != nil {
			return err
		}
		for i, text := range texts {
			if mayHave(text) {
				merged, conflict := textmerge.Merge(sides[0], text, sides[1], textmerge.Ours)
				versions[chunk[i]] = !conflict && merged == text
			}
		}
	}
	return nil
}

// sieve spares most versions a merge: those that lack a line which the change added, or still have a passage that it altered.
func sieve(before, after string) func(text string) bool {
	const around = 3
	var added, altered []string
	lines := textmerge.Lines(before)
	for _, edit := range textmerge.Diff(lines, textmerge.Lines(after)) {
		added = append(added, edit.With...)
		passage := strings.Join(lines[max(0, edit.From-around):min(len(lines), edit.To+around)], "")
		if !strings.Contains(after, passage) {
			altered = append(altered, passage)
		}
	}
	return func(text string) bool {
		return !slices.ContainsFunc(added, func(line string) bool { return !strings.Contains(text, line) }) &&
			!slices.ContainsFunc(altered, func(passage string) bool { return strings.Contains(text, passage) })
	}
}

func (f file) regular() bool { return strings.HasPrefix(f.mode, "100") && f.blob != "" }

// texts reads files with one git.
func (w work) texts(ctx context.Context, files []file) ([]string, error) {
	var ids strings.Builder
	for _, f := range files {
		ids.WriteString(f.blob + "\n")
	}
	out, err := w.repo.Feed(ctx, ids.String(), "cat-file", "--batch=%(objectsize)")
	texts := make([]string, len(files))
	for i := range texts {
		header, rest, _ := strings.Cut(out, "\n")
		out = rest
		if size, missing := strconv.Atoi(header); missing == nil && size <= len(rest) {
			texts[i], out = rest[:size], strings.TrimPrefix(rest[size:], "\n")
		}
	}
	return texts, err
}
