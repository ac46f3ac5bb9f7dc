package home

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var notInHostID = regexp.MustCompile(`[^a-z0-9]+`)

// HostID names this home among the workers of a cluster, like "laptop-k3x9qa".
// It is saved at first use, so features stay on their queue when the machine is renamed.
func (h Home) HostID() (string, error) {
	path := filepath.Join(h.Dir, "host")
	id, err := Keep(path, func() string {
		name, _ := os.Hostname() // hostID copes without one
		return hostID(name)
	})
	if err != nil {
		return "", fmt.Errorf("cannot save this host's id: %w", err)
	}
	if id == "" {
		return "", fmt.Errorf("%s is empty; write this host's id in it, or delete it to get a new one", path)
	}
	return id, nil
}

func hostID(hostname string) string {
	name, _, _ := strings.Cut(strings.ToLower(hostname), ".")
	name = notInHostID.ReplaceAllString(name, "-")
	name = strings.Trim(name[:min(len(name), 24)], "-")
	if name == "" {
		name = "host"
	}
	return name + "-" + strings.ToLower(rand.Text()[:6])
}
