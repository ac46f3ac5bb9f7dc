package service

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pawl/pawl/internal/home"
)

// Clients send the key to whoever listens on the service's ports, so it works only while the service holds them:
//   - Each start has its own key, which also signs that start's links and logins.
//   - The key is written down only once the ports are open, and no port is given up while the key still works.
//   - A key file serves one pair of ports. A client such as Prometheus reads the file anew for a fixed address.

func newKey() string { return rand.Text() + rand.Text() }

// keyPath is the file with this name, or with the name that it has until a port is lost.
func keyPath(h home.Home, name string) string { return filepath.Join(h.Service(), cmp.Or(name, "key")) }

// key returns the credential for every port of the service that published this record.
func (r record) key(h home.Home) (string, error) {
	key, err := os.ReadFile(cmp.Or(r.KeyFile, keyPath(h, "")))
	if err != nil {
		return "", fmt.Errorf("cannot read the service's key: %w; run `pawl service stop` and try again", err)
	}
	return strings.TrimSpace(string(key)), nil
}
