package job

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

// MaxLine is the length to which Follow and Lines cut a line. The file keeps all of it.
const MaxLine = 8 << 20

// Line is one line of output, without its "\n".
type Line struct {
	// Text is the line, or its first MaxLine bytes. It is only valid during the call that it is passed to.
	Text []byte
	// Length is that of the whole line, in bytes.
	Length int
}

// Cut reports whether Text is only the start of the line.
func (l Line) Cut() bool { return l.Length > len(l.Text) }

// Stdout is the path of the job's stdout.
func Stdout(dir string) string { return filepath.Join(dir, "stdout") }

// Stderr is the path of the job's stderr. A Combined job has no such file.
func Stderr(dir string) string { return filepath.Join(dir, "stderr") }

// Lines passes on each line of a finished file.
func Lines(path string, line func(Line)) error { return (&Reader{Path: path}).Read(true, line) }

// Reader reads a file as it grows, without keeping it open.
type Reader struct {
	Path   string
	offset int64
	lines  splitter
}

// Read passes on each new line. Once the file is whole, its last line needs no line break.
func (r *Reader) Read(whole bool, line func(Line)) error {
	file, err := os.Open(r.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	r.lines.from, r.lines.line = file, line
	_, err = file.Seek(r.offset, io.SeekStart)
	for more := true; more && err == nil; {
		more, err = r.lines.step()
	}
	r.offset, _ = file.Seek(0, io.SeekCurrent)
	if whole && err == nil {
		r.lines.flush()
	}
	return err
}

// splitter reads lines from a file that may still grow, which bufio.Scanner cannot do.
type splitter struct {
	from    io.Reader
	line    func(Line)
	partial Line
}

// step reads one chunk, and reports whether there was any.
func (s *splitter) step() (more bool, err error) {
	chunk := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	n, err := s.from.Read(chunk[:])
	for piece := range bytes.Lines(chunk[:n]) {
		text, whole := bytes.CutSuffix(piece, []byte("\n"))
		s.partial.Text = append(s.partial.Text, text[:min(len(text), MaxLine-len(s.partial.Text))]...)
		s.partial.Length += len(text)
		if whole {
			s.line(s.partial)
			s.partial = Line{Text: s.partial.Text[:0]}
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n > 0, err
}

// flush passes on a last line that has no line break.
func (s *splitter) flush() {
	if s.partial.Length > 0 {
		s.line(s.partial)
	}
}

// Tail returns at most maxBytes from the end of a file, as valid UTF-8, and from the start of a line unless that would
// drop most of them. It is "" for a file that cannot be read.
func Tail(path string, maxBytes int) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || maxBytes <= 0 {
		return ""
	}
	cut := info.Size() > int64(maxBytes)
	data := make([]byte, min(info.Size()-1, int64(maxBytes))+1) // one more, to see whether a line starts there
	n, _ := file.ReadAt(data, info.Size()-int64(len(data)))
	data = data[:n]
	if cut && n > 0 {
		start := 1
		if i := bytes.IndexByte(data, '\n'); i >= 0 && (i < n/2 || n-i > 200) && i < n-1 {
			start = i + 1
		}
		for start < n && !utf8.RuneStart(data[start]) {
			start++
		}
		data = data[start:]
	}
	return strings.ToValidUTF8(string(data), "?") // one byte, so the bound holds
}
