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

func TestAGrowingFileIsReadOnceInWholeBoundedLines(t *testing.T) {
	o := job.Reader{Path: filepath.Join(t.TempDir(), "stdout")}
	var lengths []int
	text := ""
	for i, more := range []string{"ab", "c\n" + strings.Repeat("x", job.MaxLine+5), "\nend"} {
		text += more
		require.NoError(t, os.WriteFile(o.Path, []byte(text), 0o600))
		require.NoError(t, o.Read(i == 2, func(line job.Line) { lengths = append(lengths, len(line.Text)) }))
	}
	assert.Equal(t, []int{3, job.MaxLine, 3}, lengths)
}
