package secret

import (
	"bytes"
	"slices"
)

// Finder is a writer that notes which values the text holds, in any spelling. It keeps only the text's end.
type Finder struct {
	// Found lists the values seen so far.
	Found []string

	sought  []sought
	longest int
	window  []byte
}

type sought struct {
	value    string
	spelling []byte
}

// NewFinder returns a Finder of these values.
func NewFinder(values []string) *Finder {
	f := &Finder{}
	for _, value := range values {
		for _, spelling := range spellings(value) {
			spelling = appendUnwrapped(nil, spelling)
			f.sought, f.longest = append(f.sought, sought{value, spelling}), max(f.longest, len(spelling))
		}
	}
	return f
}

func (f *Finder) Write(p []byte) (int, error) {
	f.window = appendUnwrapped(f.window, p)
	for _, s := range f.sought {
		if !slices.Contains(f.Found, s.value) && bytes.Contains(f.window, s.spelling) {
			f.Found = append(f.Found, s.value)
		}
	}
	f.window = f.window[:copy(f.window, f.window[max(0, len(f.window)-f.longest):])]
	return len(p), nil
}

// appendUnwrapped leaves out white space, since encoders wrap their lines, and the zeros of UTF-16.
func appendUnwrapped(to, text []byte) []byte {
	for _, c := range text {
		if c > ' ' {
			to = append(to, c)
		}
	}
	return to
}
