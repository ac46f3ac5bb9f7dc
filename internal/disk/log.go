package disk

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// ReadLines decodes the whole JSON lines of a file from offset on, and returns the offset after them. It passes
// over a line that a kill tore, and a missing file has no lines.
func ReadLines[T any](path string, offset int64, each func(T)) (int64, error) {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return offset, nil
	}
	if err != nil {
		return offset, err
	}
	defer file.Close()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return offset, err
	}
	for reader := bufio.NewReader(file); ; {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return offset, nil
		}
		if err != nil {
			return offset, err
		}
		offset += int64(len(line))
		var value T
		if json.Unmarshal(line, &value) == nil {
			each(value)
		}
	}
}

// AppendLines adds a JSON line per value in one write, and waits for the disk if sync is set.
func AppendLines[T any](path string, values []T, sync bool) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	var data []byte
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		last := make([]byte, 1)
		if _, err := file.ReadAt(last, info.Size()-1); err == nil && last[0] != '\n' {
			data = append(data, '\n') // keeps a torn line from swallowing the next
		}
	}
	for _, value := range values {
		line, err := json.Marshal(value)
		if err != nil {
			return err
		}
		data = append(append(data, line...), '\n')
	}
	if _, err := file.Write(data); err != nil || !sync {
		return err
	}
	return file.Sync()
}
