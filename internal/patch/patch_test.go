package patch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/git"
)

// diffOf returns git's diff between two sets of files.
func diffOf(t *testing.T, before, after map[string]string) string {
	repo := git.Repo{Dir: t.TempDir(), Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}}
	require.NoError(t, repo.Do(t.Context(), "init", "-q"))
	var trees []string
	for _, files := range []map[string]string{before, after} {
		for name, text := range files {
			require.NoError(t, os.WriteFile(filepath.Join(repo.Dir, name), []byte(text), 0o600))
		}
		require.NoError(t, repo.Do(t.Context(), "add", "-A"))
		tree, err := repo.Run(t.Context(), "write-tree")
		require.NoError(t, err)
		trees = append(trees, tree)
		for name := range files {
			require.NoError(t, os.Remove(filepath.Join(repo.Dir, name)))
		}
	}
	var diff strings.Builder
	require.NoError(t, repo.Stream(t.Context(), &diff, "diff", trees[0], trees[1]))
	return diff.String()
}

func read(t *testing.T, diff string, index int) Part {
	part, err := Read(strings.NewReader(diff), index)
	require.NoError(t, err)
	return part
}

func TestLinesHaveTheirNumbersAndNoneCanPassForAHeader(t *testing.T) {
	part := read(t, diffOf(t, map[string]string{"a": "one\r\n-- a/x\nthree\n"},
		map[string]string{"a": "one\r\n++ b/x\ndiff --git a/y b/y\nthree\n\x1b[2Jhid\u202eden"}), 0)
	file := part.Files[0]
	assert.Regexp(t, `^[0-9a-f]{7} [0-9a-f]{7}$`, file.OldBlob+" "+file.Blob)
	assert.Equal(t, Part{Files: []File{{Path: "a", OldPath: "a", OldBlob: file.OldBlob, Blob: file.Blob, Added: 3, Removed: 1, Lines: []Line{
		{Remark, 0, 0, "@@ -1,3 +1,5 @@"}, {Same, 1, 1, "one<U+000D>"}, {Removed, 2, 0, "-- a/x"}, {Added, 0, 2, "++ b/x"},
		{Added, 0, 3, "diff --git a/y b/y"}, {Same, 3, 4, "three"}, {Added, 0, 5, "<U+001B>[2Jhid<U+202E>den"},
		{Remark, 0, 0, `\ No newline at end of file`},
	}}}}, part)
}

func TestFilesHaveTheirNamesAndSayWhatTheLinesDoNot(t *testing.T) {
	const moved = "a text that is long enough\nto be known again\n"
	part := read(t, diffOf(t,
		map[string]string{"gone": "x\n", "old name": moved},
		map[string]string{"a b c": "", "bin": "\x00", "dos": "z\r\n", "né \"w\"": moved, "two\nlines": "y\n"}), 0)
	var got []string
	for _, f := range part.Files {
		got = append(got, f.Path+": "+strings.Join(f.Notes, ", "))
	}
	assert.Equal(t, []string{"a b c: new file", "bin: new file, binary, so not shown", "dos: new file, CRLF line ends", "gone: deleted",
		`né "w": renamed from old name`, "two<U+000A>lines: new file"}, got)
}

func TestThePartsHaveEveryLineOnce(t *testing.T) {
	var long strings.Builder
	for i := range 30_000 {
		fmt.Fprintln(&long, i+1)
	}
	diff := diffOf(t, nil, map[string]string{"long": long.String(), "wide": strings.Repeat("x", 3*MaxLine) + "\nend\n"})
	next := 1
	for index := range 3 {
		part := read(t, diff, index)
		require.Equal(t, index < 2, part.More)
		for _, line := range part.Files[0].Lines {
			if line.Kind == Added {
				require.Equal(t, Line{Added, 0, next, fmt.Sprint(next)}, line)
				next++
			}
		}
	}
	assert.Equal(t, 30_001, next)
	assert.Equal(t, []string{"new file", "begun in the part before", "goes on in the next part"}, read(t, diff, 1).Files[0].Notes)
	wide := read(t, diff, 2).Files[1].Lines
	assert.Contains(t, wide[1].Text, fmt.Sprintf("(%d more bytes;", 2*MaxLine+1))
	assert.Equal(t, "end", wide[2].Text)
	assert.Empty(t, read(t, diff, 3).Files)
}

func FuzzRead(f *testing.F) {
	f.Add("diff --git a/x b/x\nrename to \"\n@@ -1 +1 @@\n-a\n+b\n\ndiff --git \n@@ -\n")
	f.Fuzz(func(t *testing.T, diff string) {
		for _, file := range read(t, diff, 0).Files {
			for _, line := range file.Lines {
				require.NotContains(t, file.Path+line.Text, "\x1b")
			}
		}
	})
}
