package task

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// markerSize is how long git's markers are, unless an attribute says otherwise.
const markerSize = 7

// markers finds what is left of a task's conflicts. A line that only looks like a marker is told by the sides: they had it before.
type markers struct {
	tree *worktree.Tree
	// conflicted are the files that have had markers, and sizes the lengths that those may have.
	conflicted []string
	sizes      []int
	// sides are the commits whose work was joined, as far as they are known.
	sides []string
	// sync says that the task is there only to join them.
	sync bool
}

func markersFor(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, task string) markers {
	h := f.Journal.Of(task)
	m := markers{tree: tree, conflicted: slices.Clone(tree.Conflicts), sizes: []int{markerSize}, sides: []string{tree.Base}}
	for _, run := range h.Runs {
		m.conflicted = append(m.conflicted, run.Launch.Conflicts...)
	}
	if j := h.Join(); j != nil {
		m.conflicted, m.sides, m.sync = append(m.conflicted, h.Extra.Files...), []string{j.Target, j.From}, true
	} else {
		for _, made := range f.Journal.Feature().Commits { // saved work may have markers, but a commit has passed this guard
			if made.Task == task && made.Commit != "" {
				m.sides = []string{tree.Base, made.Commit}
			}
		}
	}
	if len(m.conflicted) == 0 {
		return m
	}
	// Without an answer, all sizes from git's own upwards are still found.
	out, _ := tree.Git.Feed(ctx, strings.Join(m.conflicted, "\x00"), "check-attr", "-z", "--stdin", "conflict-marker-size")
	for fields := range slices.Chunk(strings.Split(out, "\x00"), 3) {
		if size, err := strconv.Atoi(fields[len(fields)-1]); err == nil {
			m.sizes = append(m.sizes, size)
		}
	}
	return m
}

// leftIn returns a marker that is left in a changed file, or "".
func (m markers) leftIn(ctx context.Context, name string) string {
	// Any other task may be there to write such lines, so only what is named like a backup is held to account too.
	if !slices.ContainsFunc(m.conflicted, func(other string) bool { return m.sync || strings.Contains(path.Base(name), path.Base(other)) }) {
		return ""
	}
	file := m.tree.OpenOwn(name)
	if file == nil {
		return ""
	}
	defer file.Close()
	found := m.count(file)
	for _, line := range slices.Sorted(maps.Keys(found)) {
		// The divider has no label, and also underlines headings. It takes both sides to tell.
		if line[0] == '=' && (len(m.sides) < 2 || !slices.Contains(m.conflicted, name)) {
			continue
		}
		if !m.honest(ctx, name, line, found[line]) {
			return line
		}
	}
	return ""
}

// honest reports whether the sides account for a file having a line so many times.
func (m markers) honest(ctx context.Context, name, line string, times int) bool {
	total := 0
	for _, side := range m.sides {
		had, there := m.countAt(ctx, side, name, line)
		// A side that lacks the file may have it under another name.
		if had >= times || !there && m.tree.Git.Do(ctx, "grep", "--quiet", "--fixed-strings", "-e", line, side, "--") == nil {
			return true
		}
		total += had
	}
	if total < times {
		return false
	}
	fork, _ := m.tree.Git.Run(ctx, append([]string{"merge-base"}, m.sides...)...) // there may be none
	shared, _ := m.countAt(ctx, fork, name, line)
	return times <= total-shared
}

func (m markers) countAt(ctx context.Context, commit, name, line string) (times int, there bool) {
	var content bytes.Buffer
	there = commit != "" && m.tree.Git.Stream(ctx, &content, "cat-file", "--filters", commit+":"+name) == nil
	return m.count(&content)[line], there
}

// count returns how often a text has each line that looks like a marker. Of a long line, it takes the start.
func (m markers) count(text io.Reader) map[string]int {
	found, reader := map[string]int{}, bufio.NewReader(text)
	for within := false; ; {
		line, more, err := reader.ReadLine()
		if err != nil {
			return found
		}
		if !within && m.looksLike(line) {
			found[string(line)]++
		}
		within = more
	}
}

func (m markers) looksLike(line []byte) bool {
	if len(line) == 0 || !bytes.ContainsAny(line[:1], "<|=>") || bytes.IndexByte(line, 0) >= 0 {
		return false
	}
	label := bytes.TrimLeft(line, string(line[:1]))
	size := len(line) - len(label)
	if len(label) == 0 {
		return slices.Contains(m.sizes, size)
	}
	// git makes them longer where a file was also renamed.
	return line[0] != '=' && label[0] == ' ' && (size >= markerSize || slices.Contains(m.sizes, size))
}
