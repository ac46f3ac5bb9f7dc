package embedded

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// Ports come from below the range that Linux and macOS give to outgoing connections,
// which could otherwise take a port between its choice and its use, or while the service is down.
const (
	firstPort = 20000
	portCount = 12000
)

// Loopback is the only interface that the service listens on.
const Loopback = "127.0.0.1"

// Address is the loopback address with the given port.
func Address(port int) string { return net.JoinHostPort(Loopback, strconv.Itoa(port)) }

// Listen opens a free loopback port.
func Listen() (net.Listener, int, error) {
	var err error
	for range 100 {
		port := firstPort + rand.IntN(portCount)
		var listener net.Listener
		listener, err = net.Listen("tcp", Address(port))
		if err == nil {
			return listener, port, nil
		}
	}
	return nil, 0, fmt.Errorf("no port is free on %s: %w", Loopback, err)
}
