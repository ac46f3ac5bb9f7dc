// Package patch reads the output of `git diff` one part at a time, so that a diff of any size takes little memory.
package patch

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

const (
	// partSize is the weight of a part. A line weighs one for each lineWeight bytes begun, and a file fileWeight.
	partSize, lineWeight, fileWeight = 12_000, 200, 10
	// MaxLine is where a line is cut.
	MaxLine = 16 << 10
)

// The kinds of Line.
const (
	Same, Added, Removed = ' ', '+', '-'
	// Remark is the head of a hunk, or git's word on the line before.
	Remark = '@'
)

// Line is one line of a file's hunks. Old and New are its numbers, and 0 on the side that lacks it.
type Line struct {
	Kind     byte
	Old, New int
	Text     string
}

// File is what a part has of one file. All its text has been through textutil.Reveal.
type File struct {
	Path, OldPath string
	// Blob and OldBlob name its content on the two sides.
	Blob, OldBlob string
	// Notes say what the lines do not, such as "new" or "binary".
	Notes          []string
	Added, Removed int
	Lines          []Line
}

// Part is a stretch of a diff. More says that another follows.
type Part struct {
	Files []File
	More  bool
}

// Read returns the part with this index. The diff must have the prefixes a/ and b/.
func Read(diff io.Reader, index int) (Part, error) {
	r := reader{index: index}
	lines := bufio.NewReaderSize(diff, MaxLine)
	for !r.part.More {
		line, err := readLine(lines)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return Part{}, err
		}
		r.take(line)
	}
	r.close()
	return r.part, nil
}

// readLine leaves a carriage return on the line.
func readLine(lines *bufio.Reader) (string, error) {
	start, err := lines.ReadSlice('\n')
	line, lost := strings.TrimSuffix(string(start), "\n"), 0
	for errors.Is(err, bufio.ErrBufferFull) {
		var rest []byte
		rest, err = lines.ReadSlice('\n')
		lost += len(bytes.TrimSuffix(rest, []byte("\n")))
	}
	if lost > 0 {
		line += fmt.Sprintf(" … (%d more bytes; `pawl diff` prints them)", lost)
	}
	if line != "" && errors.Is(err, io.EOF) {
		err = nil
	}
	return line, err
}

type reader struct {
	index, weight int
	part          Part
	// file is being read, and shown says that some of it is in the part.
	file          File
	shown, inHunk bool
	old, new      int
}

// weigh reports whether what comes next is in the part.
func (r *reader) weigh(weight int) bool {
	at := r.weight / partSize
	r.weight, r.part.More = r.weight+weight, at > r.index
	return at == r.index
}

func (r *reader) close() {
	if r.shown {
		r.reveal()
		r.part.Files = append(r.part.Files, r.file)
	}
	r.file, r.shown, r.inHunk = File{}, false, false
}

// reveal spells out carriage returns only where some lines lack them, as when a change has converted the file.
func (r *reader) reveal() {
	lines := r.file.Lines
	crlf := len(lines) > 1 && !slices.ContainsFunc(lines, func(l Line) bool { return l.Kind != Remark && !strings.HasSuffix(l.Text, "\r") })
	if crlf {
		r.note("CRLF line ends")
	}
	for i, line := range lines {
		if crlf {
			line.Text = strings.TrimSuffix(line.Text, "\r")
		}
		lines[i].Text = textutil.Reveal(line.Text)
	}
}

// take goes by a line's start alone: git begins every line of a file with a sign, so none can pass for a header.
func (r *reader) take(line string) {
	names, isFile := strings.CutPrefix(line, "diff --git ")
	switch {
	case isFile:
		r.close()
		// Both halves are the same name, unless a later header gives the two.
		r.file.Path = name(names[min(len(names)/2+1, len(names)):], "b/")
		r.file.OldPath, r.shown = r.file.Path, r.weigh(fileWeight)
	case strings.HasPrefix(line, "@@ -"):
		old, rest, _ := strings.Cut(line[len("@@ -"):], " +")
		r.old, r.new, r.inHunk = firstNumber(old), firstNumber(rest), true
		r.add(Line{Kind: Remark, Text: line})
	case !r.inHunk:
		r.header(line)
	case line == "" || line[0] == Same:
		r.add(Line{Kind: Same, Old: r.old, New: r.new, Text: strings.TrimPrefix(line, " ")})
		r.old, r.new = r.old+1, r.new+1
	case line[0] == Added:
		r.add(Line{Kind: Added, New: r.new, Text: line[1:]})
		r.new++
	case line[0] == Removed:
		r.add(Line{Kind: Removed, Old: r.old, Text: line[1:]})
		r.old++
	default:
		r.add(Line{Kind: Remark, Text: line})
	}
}

func (r *reader) add(line Line) {
	if !r.weigh(1 + len(line.Text)/lineWeight) {
		if r.part.More && r.shown {
			r.note("goes on in the next part")
		}
		return
	}
	if !r.shown {
		r.note("begun in the part before")
	}
	r.file.Lines, r.shown = append(r.file.Lines, line), true
	switch line.Kind {
	case Added:
		r.file.Added++
	case Removed:
		r.file.Removed++
	}
}

func (r *reader) note(text string) { r.file.Notes = append(r.file.Notes, text) }

var modes = map[string]string{"100644": "file", "100755": "program", "120000": "link", "160000": "submodule"}

func (r *reader) header(line string) {
	last := line[strings.LastIndexByte(line, ' ')+1:]
	first, rest, _ := strings.Cut(line, " ")
	side, path, _ := strings.Cut(rest, " ")
	switch {
	case strings.HasPrefix(line, "new file mode "):
		r.note("new " + modes[last])
	case strings.HasPrefix(line, "deleted file mode "):
		r.note("deleted")
	case strings.HasPrefix(line, "new mode "):
		r.note("now a " + modes[last])
	case strings.HasPrefix(line, "Binary files "):
		r.note("binary, so not shown")
	case first == "index":
		r.file.OldBlob, r.file.Blob, _ = strings.Cut(side, "..")
	case first != "rename" && first != "copy":
	case side == "from":
		r.file.OldPath = name(path, "")
		r.note(strings.NewReplacer("rename", "renamed", "copy", "copied").Replace(first) + " from " + r.file.OldPath)
	default:
		r.file.Path = name(path, "")
	}
}

// name reads a path as git writes it, which is quoted as in C if it has odd characters.
func name(written, prefix string) string {
	if plain, err := strconv.Unquote(written); err == nil && written[0] == '"' {
		written = plain
	}
	return textutil.Reveal(strings.TrimPrefix(written, prefix))
}

func firstNumber(text string) int {
	n := 0
	_, _ = fmt.Sscanf(text, "%d", &n) // git always writes one
	return n
}
