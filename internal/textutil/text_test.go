package textutil

import (
	"os/exec"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"plain\ttext\n日本語 👩‍💻":                                   "plain\ttext\n日本語 👩‍💻",
		"\x1b[31;1mred\x1b[0m\x1b[2J":                            "red",
		"\x1b]0;title\x07a\x1b]8;;http://x\x1b\\b\x1b]8;;\x1b\\": "ab",
		"\x1b]0;never closed, and still shown":                   "0;never closed, and still shown",
		"\u009b31mone\x1bc\x1bPq\x1b\\":                          "one",
		"safe\rovertyped\r\nnext\b\x00\x07\x7f":                  "safe\novertyped\nnext",
		"a\u202ecba\u2066":                                       "acba",
		"\xff\x9b":                                               "\uFFFD",
	} {
		assert.Equal(t, want, Clean(text), "%q", text)
	}
}

func TestCleanLeavesNoControlCode(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"\x1b", "[", "]", "m", "3", "\\", "\a", "\r", "\n", "\x9b", "\xc2", "é", "P",
		"\x00"})
	rapid.Check(t, func(t *rapid.T) {
		clean := Clean(strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), ""))
		require.True(t, utf8.ValidString(clean))
		require.False(t, strings.ContainsFunc(clean, func(c rune) bool { return c != '\n' && unicode.IsControl(c) }))
		require.Equal(t, clean, Clean(clean))
	})
}

func TestLine(t *testing.T) {
	assert.Equal(t, "a red b", Line(" a\n\x1b[31mred\x1b[0m\u00a0\tb\r\n", 20))
	assert.Equal(t, "é…", Line("ééééé", 6))
}

func TestDecode(t *testing.T) {
	for data, want := range map[string]string{
		"":                      "",
		"aé":                    "aé",
		"\xef\xbb\xbfaé":        "aé",
		"\xff\xfea\x00\xe9\x00": "aé",
		"\xfe\xff\x00a\x00\xe9": "aé",
		"\xef\xbb\xbfcaf\xe9":   "caf\xe9",
	} {
		assert.Equal(t, want, Decode([]byte(data)), "%q", data)
	}
}

func TestQuoteSurvivesTheShell(t *testing.T) {
	assert.Equal(t, "src/a.go", Quote("src/a.go"))
	for _, word := range []string{"", "a b", "it's", "$HOME `id` \\ \"", "*", "~", "a=b", "line\nbreak", "caf\xe9"} {
		out, err := exec.Command("sh", "-c", "printf '[%s]' "+Quote(word)).Output()
		require.NoError(t, err)
		assert.Equal(t, "["+word+"]", string(out))
	}
}
