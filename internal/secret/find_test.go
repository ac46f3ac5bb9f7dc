package secret_test

import (
	"encoding/base64"
	"encoding/hex"
	"io"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/secret"
)

const value = "tok/5f1e?0c9a>>77d24b63"

func encodings() []string {
	in64 := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	return []string{value, in64(value), in64(value + "\n"), in64("u:" + value), in64("bot:" + value + "@host"),
		base64.URLEncoding.EncodeToString([]byte(value)), hex.EncodeToString([]byte(value)),
		strings.ToUpper(hex.EncodeToString([]byte(value))), url.QueryEscape(value)}
}

func found(t *testing.T, text string) []string {
	finder := secret.NewFinder([]string{"another-value-1234", value})
	_, err := io.Copy(finder, iotest.OneByteReader(strings.NewReader(text)))
	require.NoError(t, err)
	return finder.Found
}

func TestAnEncodedValueIsFoundAndMasked(t *testing.T) {
	for _, encoded := range encodings() {
		text := "token: " + encoded + "\n"
		assert.Equal(t, []string{value}, found(t, text), encoded)
		masked := secret.Mask(text, []string{value})
		assert.Contains(t, masked, secret.Placeholder)
		assert.Empty(t, found(t, masked), masked)
	}
}

func TestAWrappedValueIsFound(t *testing.T) {
	for _, encoded := range encodings() {
		assert.Equal(t, []string{value}, found(t, encoded[:12]+"\r\n    "+encoded[12:]), encoded)
	}
}

func TestAnotherValueIsNotFound(t *testing.T) {
	assert.Empty(t, found(t, value[:len(value)-1]+" "+base64.StdEncoding.EncodeToString([]byte("tok/5f1e?another"))))
}
