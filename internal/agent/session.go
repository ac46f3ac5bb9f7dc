package agent

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// sessionFile follows a file of JSON lines in which a CLI records its session. It may appear late, or never.
type sessionFile struct {
	dir, pattern string
	path         string
	offset       int64
}

// maxSessionLine is far more than a usage record needs. Longer lines hold tool output, and are passed over.
const maxSessionLine = 1 << 20

// lines passes on the whole lines that were added since the last call.
func (s *sessionFile) lines(each func(line []byte)) {
	if s.path == "" && s.dir != "" && s.pattern != "" {
		if found, _ := fs.Glob(os.DirFS(s.dir), s.pattern); len(found) > 0 {
			s.path = filepath.Join(s.dir, found[len(found)-1])
		}
	}
	if info, err := os.Stat(s.path); err != nil || info.Size() <= s.offset {
		return
	}
	file, err := os.Open(s.path)
	if err != nil {
		return
	}
	defer file.Close()
	if _, err := file.Seek(s.offset, io.SeekStart); err != nil {
		return
	}
	in := bufio.NewReaderSize(file, maxSessionLine)
	for length := 0; ; {
		line, err := in.ReadSlice('\n')
		length += len(line)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil {
			return
		}
		if length == len(line) {
			each(line)
		}
		s.offset += int64(length)
		length = 0
	}
}

// isID tells whether id is safe in a file pattern.
func isID(id string) bool {
	return len(id) >= 8 && strings.Trim(id, "0123456789abcdefABCDEF-") == ""
}
