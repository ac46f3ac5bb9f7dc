package client

import (
	"bufio"
	"errors"
	"io"
	"os"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/job"
)

// output is a job's file, read as it grows.
type output struct {
	path   string
	about  LogLine
	decode func([]byte) []agent.Event
	offset int64
	// partial is the start of a line whose end has not been written.
	partial job.Line
}

// read passes on each new line. Once the file is whole, its last line needs no line end.
func (o *output) read(whole bool, each func(job.Line)) error {
	file, err := os.Open(o.path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.Seek(o.offset, io.SeekStart)
	if err != nil {
		return err
	}
	for reader := bufio.NewReaderSize(file, 64<<10); ; {
		piece, err := reader.ReadSlice('\n')
		o.offset += int64(len(piece))
		if err == nil {
			piece = piece[:len(piece)-1]
		}
		o.partial.Add(piece)
		ended := errors.Is(err, io.EOF)
		if err == nil || ended && whole && o.partial.Length > 0 {
			each(o.partial)
			o.partial.Reset()
		}
		if ended {
			return nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}
