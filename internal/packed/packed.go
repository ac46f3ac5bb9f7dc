// Package packed keeps a large value within Temporal's limit on a payload, and a small one readable in the Web UI.
package packed

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
)

// plainBytes is the most JSON that is left as it is.
const plainBytes = 256 << 10

// Value is a struct in JSON: as usual, or when that is large, gzipped in a string.
type Value[T any] struct{ Value T }

// Of wraps a value.
func Of[T any](value T) Value[T] { return Value[T]{value} }

// MarshalJSON implements json.Marshaler.
func (v Value[T]) MarshalJSON() ([]byte, error) {
	plain, err := json.Marshal(v.Value)
	if err != nil || len(plain) <= plainBytes {
		return plain, err
	}
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, err = writer.Write(plain)
	if err = errors.Join(err, writer.Close()); err != nil {
		return nil, err
	}
	return json.Marshal(zipped.Bytes())
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value[T]) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, &v.Value)
	}
	var zipped []byte
	if err := json.Unmarshal(data, &zipped); err != nil {
		return err
	}
	reader, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return err
	}
	return json.NewDecoder(reader).Decode(&v.Value)
}
