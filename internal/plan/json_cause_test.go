package plan

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBrokenJSONNamesItsLineAndCause(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"´´´json\n{}\n´´´\n", "line 1: broken JSON: a Markdown code fence"},
		{"Here it is:\n\n´´´json\n{}\n´´´\n", "line 3: broken JSON: a Markdown code fence"},
		{"{}\n´´´\n", "line 2: broken JSON: a Markdown code fence"},
		{"Here it is: {}", "line 1: broken JSON: text before"},
		{"{}\n}", "line 2: broken JSON: more text after"},
		{"{\"a\": [\n1,\n\n]}", "line 2: broken JSON: a trailing comma"},
		{"{\r\n\"a\": 1,\r\n}", "line 2: broken JSON: a trailing comma"},
		{"{\r\"a\": 1,\r}", "line 2: broken JSON: a trailing comma"},
		{"{},\n", "line 1: broken JSON: a trailing comma"},
		{"// mine\n{}", "line 1: broken JSON: a comment"},
		{"{\n\"a\": 1 /* one */}", "line 2: broken JSON: a comment"},
		{"{\n'a': 1}", "line 2: broken JSON: single quotes"},
		{"{\n\"a\": “b”}", "line 2: broken JSON: curly quotes"},
		{"{\n\u00a0\"a\": 1}", "line 2: broken JSON: a no-break space"},
		{"{\na: 1}", "line 2: broken JSON: a key without quotes"},
		{"{\n\"a\": False}", "line 2: broken JSON: a word without quotes"},
		{"{\n\"a\": todo}", "line 2: broken JSON: a word without quotes"},
		{"{\n\"a\": 1\n\"b\": 2}", "line 2: broken JSON: a missing comma"},
		{"{\"a\": [1 2]}", "line 1: broken JSON: a missing comma"},
		{"{\"a\": [1,, 2]}", "line 1: broken JSON: a comma with no value"},
		{"{\n\"a\" 1}", "line 2: broken JSON: a missing colon"},
		{`{"a": "say "hi" now"}`, "line 1: broken JSON: a quote inside a string"},
		{`{"a": "C:\src"}`, "line 1: broken JSON: a backslash"},
		{`{"a": "C:\users"}`, "line 1: broken JSON: a backslash"},
		{"{\"a\": \"it's,\n´´´sh\n\"}", "line 1: broken JSON: a line break"},
		{"{\"a\": [\n1}", "line 2: broken JSON: a bracket"},
		{"{\n<<<<<<< HEAD\n}", "line 2: broken JSON: a merge conflict"},
		{"{\"a\": [\n1,\n\n", "line 2: broken JSON: it ends too early"},
		{"\n", "line 1: broken JSON: the file is empty"},
		{`{"a": 1.}`, "line 1: broken JSON: invalid character '}'"},
	} {
		root := repoWith(t, "prd.json", c.text)
		_, err := Load([]string{filepath.Join(root, "prd.json")}, Options{})
		require.ErrorContains(t, err, c.want, c.text)
	}
}

func TestBrokenWavesNameTheirCause(t *testing.T) {
	_, err := readBytes("", []byte("- [ ] 1.1 a\n```json\n{\"waves\": [[\"1.1\"],]}\n```\n"))
	require.ErrorContains(t, err, "trailing comma")
}
