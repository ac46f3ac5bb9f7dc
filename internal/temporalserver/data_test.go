package temporalserver

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	schema "go.temporal.io/server/schema/sqlite"
)

func TestTheSchemaIsTheReleasedOne(t *testing.T) {
	const why = "users have the released schema: migrate it in data.check, after the backup, before changing this test"
	require.Equal(t, "0.11", schema.Version, why)
	require.Equal(t, "0.1", schema.VisibilityVersion, why)
}

func newData(t *testing.T) *data {
	d, err := openData(t.Context(), t.TempDir(), nil)
	require.NoError(t, err)
	d.close()
	return d
}

func readStamp(t *testing.T, dir string) stamp {
	var s stamp
	text, err := os.ReadFile(filepath.Join(dir, stampFile))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &s))
	return s
}

func TestAnUpgradeBacksUpFirst(t *testing.T) {
	d := newData(t)
	backup := filepath.Join(d.dir, "backup")
	require.NoError(t, d.check(t.Context()))
	require.NoDirExists(t, backup)

	old := currentStamp()
	old.Server, old.Pawl = "1.9.0", "0.0.1"
	require.NoError(t, writeStamp(d.path(), old))
	require.NoError(t, d.check(t.Context()))
	require.Equal(t, old, readStamp(t, backup))
	require.Equal(t, currentStamp(), readStamp(t, d.path()))
	require.NoError(t, verify(t.Context(), filepath.Join(backup, historyFile), "quick_check"))
}

func TestUnusableDataIsRefusedAndKept(t *testing.T) {
	restamp := func(change func(*stamp)) func(*data) error {
		return func(d *data) error {
			s := currentStamp()
			change(&s)
			return writeStamp(d.path(), s)
		}
	}
	for name, test := range map[string]struct {
		spoil func(*data) error
		want  string
	}{
		"newer schema": {restamp(func(s *stamp) { s.Schema = "0.100" }), "newer pawl"},
		"newer server": {restamp(func(s *stamp) { s.Server = "2.0.0" }), "newer pawl"},
		"older schema": {restamp(func(s *stamp) { s.Schema = "0.9" }), "cannot upgrade"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newData(t)
			require.NoError(t, test.spoil(d))
			_, err := openData(t.Context(), d.dir, nil)
			require.ErrorContains(t, err, test.want)
			require.FileExists(t, d.path(visibilityFile))
		})
	}
}

func TestDamagedDataIsSetAside(t *testing.T) {
	zeroPage := func(d *data) error {
		file, err := os.OpenFile(d.path(historyFile), os.O_WRONLY, 0)
		require.NoError(t, err)
		_, err = file.WriteAt(make([]byte, 4096), 20*4096)
		return errors.Join(err, file.Close())
	}
	for name, spoil := range map[string]func(*data) error{
		"no stamp":      func(d *data) error { return os.Remove(d.path(stampFile)) },
		"torn stamp":    func(d *data) error { return os.Truncate(d.path(stampFile), 9) },
		"no database":   func(d *data) error { return os.Remove(d.path(historyFile)) },
		"empty":         func(d *data) error { return os.Truncate(d.path(historyFile), 0) },
		"garbage":       func(d *data) error { return os.WriteFile(d.path(historyFile), make([]byte, 9000), 0o600) },
		"a zeroed page": zeroPage,
		"a zeroed page of a large file, once suspected": func(d *data) error {
			d.suspect()
			return errors.Join(zeroPage(d), os.Truncate(d.path(historyFile), 2*smallDatabase))
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newData(t)
			require.NoError(t, spoil(d))
			for _, damaged := range []bool{true, false} {
				opened, err := openData(t.Context(), d.dir, nil)
				require.NoError(t, err)
				opened.close()
				require.Equal(t, damaged, opened.replaced != nil)
			}
			aside, _ := filepath.Glob(filepath.Join(d.dir, "damaged-*", visibilityFile))
			require.Len(t, aside, 1)
		})
	}
}

func TestASuspicionAloneReplacesNothing(t *testing.T) {
	d := newData(t)
	d.suspect()
	opened, err := openData(t.Context(), d.dir, nil)
	require.NoError(t, err)
	opened.close()
	require.NoError(t, opened.replaced)
	require.NoFileExists(t, filepath.Join(d.dir, suspectFile))
}

func TestOneServerPerFolder(t *testing.T) {
	d, err := openData(t.Context(), t.TempDir(), nil)
	require.NoError(t, err)
	defer d.close()
	_, err = openData(t.Context(), d.dir, nil)
	require.ErrorContains(t, err, "another Temporal server")
}
