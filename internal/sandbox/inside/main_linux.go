package inside

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func init() { //nolint:gochecknoinits // see the package's comment; this is also the one thread that is sure to be kept
	end := slices.Index(os.Args, "--")
	if end < 3 || len(os.Args) < end+3 || os.Args[1] != Name {
		return
	}
	var err error
	if os.Args[2] == "landlock" {
		err = restrict(os.Args[3:end])
	} else {
		err = listen(os.Args[3:end])
	}
	if err == nil {
		err = unix.Exec(os.Args[end+1], os.Args[end+2:], os.Environ())
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", Name, err)
	os.Exit(1)
}

// The descriptors that a strict job's helper is started with.
const programFD, supervisorFD = 3, 4

// listen opens sockets in the job's own network, and hands them to the supervisor, which is outside it.
func listen(ports []string) error {
	for _, text := range ports {
		port, _ := strconv.Atoi(text)
		if _, err := handOver(unix.AF_INET, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}, port); err != nil {
			return fmt.Errorf("cannot open port %d: %w", port, err)
		}
		_, _ = handOver(unix.AF_INET6, &unix.SockaddrInet6{Port: port, Addr: [16]byte{15: 1}}, port) // the machine may lack IPv6
	}
	bound, err := handOver(unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}, 0)
	if err != nil {
		return fmt.Errorf("cannot open the proxy's port: %w", err)
	}
	for _, entry := range ProxyVariables(bound.(*unix.SockaddrInet4).Port) {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // it fails only for a bad name
	}
	return errors.Join(unix.Close(programFD), unix.Close(supervisorFD), dropCapabilities())
}

func handOver(family int, address unix.Sockaddr, port int) (unix.Sockaddr, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	if err := unix.Bind(fd, address); err != nil {
		return nil, err
	}
	bound, err := unix.Getsockname(fd)
	return bound, errors.Join(err, unix.Listen(fd, unix.SOMAXCONN),
		unix.Sendmsg(supervisorFD, []byte{byte(port >> 8), byte(port)}, unix.UnixRights(fd), nil, 0))
}

// dropCapabilities takes root's powers from this thread, and from whatever it runs.
func dropCapabilities() error {
	var none [2]unix.CapUserData
	return errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
}
