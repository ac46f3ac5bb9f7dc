package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/pawl/pawl/internal/job"
)

// decode reads one event. A field of an unexpected type is passed over, as CLIs add and change fields often.
func decode[T any](line []byte) (event T, ok bool) {
	err := json.Unmarshal(line, &event)
	var mistyped *json.UnmarshalTypeError
	return event, err == nil || errors.As(err, &mistyped) && mistyped.Field != ""
}

// decodeLine is decode for a line of a CLI's output. Of a line that was cut it reads the fields before the cut, so
// that a tool with a huge output still counts as having returned.
func decodeLine[T any](line job.Line) (event T, ok bool) {
	if line.Cut() {
		return decode[T](closed(line.Text))
	}
	return decode[T](line.Text)
}

// maxDepth is as deep as encoding/json reads.
const maxDepth = 10_000

// closed makes the start of a JSON object whole, by dropping the value in which it was cut.
func closed(start []byte) []byte {
	decoder := json.NewDecoder(bytes.NewReader(start))
	decoder.UseNumber()
	var closers []byte
	end, atKey := 0, false
	for len(closers) <= maxDepth {
		token, err := decoder.Token()
		if err != nil {
			break
		}
		switch token {
		case json.Delim('{'):
			closers = append(closers, '}')
		case json.Delim('['):
			closers = append(closers, ']')
		case json.Delim('}'), json.Delim(']'):
			closers = closers[:len(closers)-1]
		default:
			if atKey {
				atKey = false
				continue
			}
		}
		end, atKey = int(decoder.InputOffset()), bytes.HasSuffix(closers, []byte("}"))
	}
	slices.Reverse(closers)
	return slices.Concat(start[:end], closers)
}
