package prompt

import (
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFile is how much of a file is read.
const maxFile = 10 << 20

// Document is a file whose text goes in a prompt.
type Document struct {
	Path string
	Text string
}

// Read returns the files that exist and say something, decoded and bounded. A copy of an earlier one is left out,
// since CLAUDE.md is often a link to AGENTS.md.
func Read(paths ...string) []Document {
	var documents []Document
	for _, path := range paths {
		text, err := readText(path)
		if err != nil || strings.TrimSpace(text) == "" {
			continue
		}
		documents = append(documents, Document{Path: path, Text: text})
	}
	var kept []Document
	for i, d := range documents {
		if !slices.ContainsFunc(documents[:i], func(e Document) bool { return e.Text == d.Text }) {
			kept = append(kept, Document{Path: d.Path, Text: cutter{}.text(d.Text, largePart, d.Path)})
		}
	}
	return kept
}

func readText(path string) (string, error) {
	// Opening a named pipe would wait for ever.
	if info, err := os.Stat(path); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() {
		return "", &os.PathError{Op: "read", Path: path, Err: os.ErrInvalid}
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	decoder := unicode.BOMOverride(unicode.UTF8.NewDecoder())
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(file, maxFile), decoder))
	return strings.ReplaceAll(string(data), "\r\n", "\n"), err
}
