package prompt

import (
	"errors"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/disk"
)

const maxFileMegabytes = 10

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
		if errors.Is(err, disk.ErrTooLarge) {
			text, err = "["+err.Error()+", so it is not shown. Search it for what you need.]", nil
		}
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
	text, err := disk.ReadText(path, maxFileMegabytes)
	return strings.ReplaceAll(text, "\r\n", "\n"), err
}
