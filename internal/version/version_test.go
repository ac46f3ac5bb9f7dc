package version

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLater(t *testing.T) {
	release = "v1.10.0"
	t.Cleanup(func() { release = "" })
	require.Equal(t, "1.10.0", String())
	for than, want := range map[string]bool{
		"1.9.0": true, "v1.10.0-rc.1": true, "0.0.0-20260101000000-0123456789ab": true,
		"1.10.0": false, "1.10.0+dirty": false, "2.0.0": false, "dev": false, "1": false, "": false,
	} {
		require.Equal(t, want, Later(String(), than), than)
	}
}
