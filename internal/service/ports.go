package service

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/service/embedded"
)

// ports are kept across restarts, so that tunnels and Prometheus go on working.
type ports struct {
	Temporal int `json:"temporal"`
	HTTP     int `json:"http"`
	// KeyName names the key file of these ports; see keyPath.
	KeyName string `json:"key_name,omitempty"`
}

// openPorts returns the open HTTP port, and a Temporal port that is free for the embedded server to open.
func openPorts(h home.Home) (net.Listener, ports, error) {
	path := filepath.Join(h.Service(), "ports.json")
	last, _, _ := disk.Load[ports](path) // without the file, any ports will do
	now := last
	var web, temporal net.Listener
	var err error
	temporal, now.Temporal, err = reopen(last.Temporal)
	if err != nil {
		return nil, now, err
	}
	defer temporal.Close()
	web, now.HTTP, err = reopen(last.HTTP)
	if err != nil {
		return nil, now, err
	}
	if now == last {
		return web, now, nil
	}
	// Clients that read the old file send what is in it to the old ports.
	old := keyPath(h, last.KeyName)
	if _, err := os.Lstat(old); err == nil || last != (ports{}) {
		now.KeyName = fmt.Sprintf("key-%d-%d", now.Temporal, now.HTTP)
	}
	if err := disk.Save(path, now); err != nil {
		web.Close()
		return nil, now, err
	}
	_ = os.Remove(old) // its key is dead, and a first start has none
	return web, now, nil
}

// reopen listens on the port, or on another if it stays taken. A killed service frees it just after its lock.
func reopen(port int) (net.Listener, int, error) {
	for tries := 0; port > 0 && tries < 25; tries++ {
		if listener, err := net.Listen("tcp", embedded.Address(port)); err == nil {
			return listener, port, nil
		}
		time.Sleep(20 * time.Millisecond)
	}
	return embedded.Listen()
}
