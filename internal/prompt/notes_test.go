package prompt_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/prompt"
)

func TestOlderNotesGoToAFileThatThePromptNames(t *testing.T) {
	var in prompt.Implement
	for n := range 20 {
		in.Notes = append(in.Notes, fmt.Sprintf("Note %d: %s", n, strings.Repeat("dig ", 16_000)))
	}
	text, err := prompt.Library{Spill: t.TempDir()}.Implement(in)
	require.NoError(t, err)

	assert.Less(t, len(text), 300<<10)
	assert.True(t, strings.Contains(text, in.Notes[19]), "the latest note is there word for word")
	named := regexp.MustCompile(`earlier left out; all of it is in (.*)\]`).FindStringSubmatch(text)
	require.NotNil(t, named)
	all, err := os.ReadFile(named[1])
	require.NoError(t, err)
	assert.True(t, strings.Contains(string(all), in.Notes[0]), "the first note is in the file")
}
