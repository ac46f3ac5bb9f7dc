package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/config"
)

func TestDoctorWantsANewNodeForPi(t *testing.T) {
	for version, tooOld := range map[string]bool{"v20.20.2": true, "v22.18.0": true, "v22.19.0": false} {
		bin := t.TempDir()
		for _, name := range []string{"node", "pi"} {
			require.NoError(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\necho "+version+"\n"), 0o700))
		}
		a := &app{env: []string{"PATH=" + bin, "HOME=" + bin}}
		findings := a.examineAgents(t.Context(), config.Settings{}, "")
		require.Equal(t, tooOld, findings[len(findings)-1].Grade == gradeFail, "%s: %v", version, findings)
	}
}
