package disk

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// ErrTooLarge marks a file that was not read because of its size.
var ErrTooLarge = errors.New("is over the limit")

// ReadText returns a person's file of at most so many megabytes. It is UTF-8, or UTF-16 with a byte order mark.
// Bytes that are neither become U+FFFD.
func ReadText(path string, megabytes int64) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular(): // a pipe or a device may never end
		return "", fmt.Errorf("%s is not a regular file", path)
	case info.Size() > megabytes<<20:
		return "", fmt.Errorf("%s %w of %d MB", path, ErrTooLarge, megabytes)
	}
	data, err := os.ReadFile(path)
	return strings.ToValidUTF8(textutil.Decode(data), "\ufffd"), err
}
