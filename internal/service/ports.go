package service

import (
	"net"
	"path/filepath"
	"time"

	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/service/embedded"
)

// ports are kept across restarts, so that connected clients, exported variables and open tabs go on working.
type ports struct {
	Temporal int `json:"temporal"`
	HTTP     int `json:"http"`
}

// openPorts returns the open HTTP port, and a Temporal port that is free for the embedded server to open.
func openPorts(h home.Home) (net.Listener, ports, error) {
	path := filepath.Join(h.Service(), "ports.json")
	last, _ := load[ports](path) // without the file, any ports will do
	var now ports
	var web, temporal net.Listener
	var err error
	if temporal, now.Temporal, err = reopen(last.Temporal); err != nil {
		return nil, now, err
	}
	defer temporal.Close()
	if web, now.HTTP, err = reopen(last.HTTP); err != nil {
		return nil, now, err
	}
	if now != last {
		if err := save(path, now); err != nil {
			web.Close()
			return nil, now, err
		}
	}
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
