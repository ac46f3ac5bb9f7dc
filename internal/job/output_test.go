package job_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/job"
)

func TestTail(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	assert.Empty(t, job.Tail(path, 10))
	for _, c := range []struct {
		text string
		max  int
		want string
	}{
		{"", 10, ""},
		{"all\n", 4, "all\n"},
		{"one\ntwo\nthree\n", 12, "two\nthree\n"},
		{"one\ntwo\n", 4, "two\n"},
		{"a long last line\n", 5, "line\n"},
		{"the cause is here\nx\n", 10, "is here\nx\n"},
		{"ééé", 3, "é"},
		{"a\xffb", 3, "a?b"},
		{"text", 0, ""},
	} {
		require.NoError(t, os.WriteFile(path, []byte(c.text), 0o600))
		assert.Equal(t, c.want, job.Tail(path, c.max), "%q", c.text)
	}
}

func TestLinesSplitsAcrossChunks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	require.ErrorIs(t, job.Lines(path, nil), os.ErrNotExist)
	want := []string{"a\r", strings.Repeat("b", 200_000), "", "no line break"}
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(want, "\n")), 0o600))
	var got []string
	require.NoError(t, job.Lines(path, func(line job.Line) { got = append(got, string(line.Text)) }))
	assert.Equal(t, want, got)
}
