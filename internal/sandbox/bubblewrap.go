package sandbox

import (
	"context"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/sandbox/inside"
)

// replaced are the folders of which a job gets empty ones. A read-only mount would not keep it from the sockets there,
// such as those of Docker, D-Bus and ssh-agent.
var replaced = []string{"/tmp", "/var/tmp", "/run"}

func isReplaced(path string) bool {
	return slices.ContainsFunc(replaced, func(dir string) bool { return inside.Under(path, dir) })
}

func (p *Policy) bubblewrap(cmd *exec.Cmd, way *proxy) error {
	// Without --cap-drop, root could take the mounts off again.
	args := []string{p.Backend.Program, "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"}
	args = slices.Concat(args, p.mounts(p.wanted(cmd)), []string{"--chdir", cmd.Dir})
	command := append([]string{cmd.Path}, cmd.Args[1:]...)
	if way != nil {
		if err := takeListeners(cmd, way); err != nil {
			return err
		}
		args = append(args, "--unshare-net", "--cap-add", "CAP_NET_BIND_SERVICE")
		command = slices.Concat([]string{"/proc/self/fd/3"}, inside.ListenArgs(p.Ports), []string{cmd.Path}, cmd.Args)
	}
	cmd.Path, cmd.Args, cmd.Env = p.Backend.Program, slices.Concat(args, []string{"--"}, command), append(cmd.Env, tempVariables("/tmp")...)
	return nil
}

func (p *Policy) mounts(wanted []string) []string {
	args := []string{"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"}
	for _, dir := range replaced {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			args = append(args, "--tmpfs", dir)
		}
	}
	var last []string
	for _, rule := range p.Rules.Mounts(wanted) {
		info, err := os.Stat(rule.Path)
		switch {
		case err != nil:
		case rule.Access == inside.Write && inside.Under(rule.Path, "/dev"):
			args = append(args, "--dev-bind", rule.Path, rule.Path)
		case rule.Access == inside.Write:
			args = append(args, "--bind-try", rule.Path, rule.Path)
		case rule.Access == inside.Read:
			args = append(args, "--ro-bind-try", rule.Path, rule.Path)
		case info.IsDir():
			args, last = append(args, "--tmpfs", rule.Path), append(last, "--remount-ro", rule.Path)
		default:
			args = append(args, "--ro-bind", os.DevNull, rule.Path)
		}
	}
	for _, link := range p.Links {
		args = append(args, "--symlink", link[0], link[1])
	}
	return append(args, last...)
}

// inTemp matches a path as far as its first name in a temp folder.
var inTemp = regexp.MustCompile(`(?:^|\B)((?:/var)?/tmp/[^/\s:;'"=,|&)]+(?: [\w.+-]+){0,5})`)

// wanted returns what must be brought back into the replaced folders: what the job's command and variables name
// there, as when a program or a home lies in /tmp.
func (p *Policy) wanted(cmd *exec.Cmd) []string {
	var paths []string
	bring := func(path string) {
		if info, err := os.Lstat(path); err == nil && isReplaced(path) && !slices.Contains(replaced, path) &&
			info.Mode()&(fs.ModeSocket|fs.ModeSymlink) == 0 && p.Rules.At(path) == inside.Read {
			paths = append(paths, path)
		}
	}
	texts := slices.Concat(cmd.Args, p.Needed, []string{cmd.Path, disk.Real(cmd.Path)})
	for _, entry := range cmd.Env {
		name, _, _ := strings.Cut(entry, "=")
		if !slices.Contains([]string{"TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR", "OLDPWD"}, name) {
			texts = append(texts, entry)
		}
	}
	for _, dir := range filepath.SplitList(environ.Get(cmd.Env, "PATH")) {
		if !isReplaced(dir) {
			continue
		}
		if inside.Under(dir, "/run") { // as on NixOS; the bind follows the links on the way
			paths = append(paths, filepath.Clean(dir))
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries[:min(len(entries), 500)] {
			if target, err := os.Readlink(filepath.Join(dir, entry.Name())); err == nil {
				texts = append(texts, target)
			}
		}
	}
	for _, found := range inTemp.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		for path := found[1]; !sockets.MatchString(filepath.Base(path)); { // its name may go on after a space
			bring(path)
			at := strings.LastIndexByte(path, ' ')
			if at < 0 {
				break
			}
			path = path[:at]
		}
	}
	for _, path := range append([]string{"/etc/resolv.conf"}, p.Needed...) {
		bring(disk.Real(path))
	}
	if !p.Strict {
		for _, path := range inside.Resolvers {
			bring(path)
		}
	}
	return paths
}

// sockets matches the usual folders of sockets in /tmp.
var sockets = regexp.MustCompile(`^(ssh-|tmux-|dbus-|\.X11-unix|\.ICE-unix|nvim|user$)`)

// takeListeners serves the sockets that pawl's helper opens in the job's own network and passes out.
func takeListeners(cmd *exec.Cmd, way *proxy) error {
	program, err := os.Open(ownProgram)
	if err != nil {
		return err
	}
	context.AfterFunc(way.life, func() { _ = program.Close() })
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_DGRAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "listeners"), os.NewFile(uintptr(pair[1]), "listeners")
	defer ours.Close()
	context.AfterFunc(way.life, func() { _ = theirs.Close() })
	conn, err := net.FileConn(ours)
	if err != nil {
		return err
	}
	context.AfterFunc(way.life, func() { _ = conn.Close() })
	cmd.ExtraFiles = []*os.File{program, theirs}
	go func() {
		for {
			listener, port := receiveListener(conn.(*net.UnixConn))
			if listener == nil {
				return
			}
			if port == 0 || slices.Contains(way.policy.Ports, port) {
				go way.serve(listener, port)
			}
		}
	}()
	return nil
}

func receiveListener(conn *net.UnixConn) (net.Listener, int) {
	port, rights := make([]byte, 2), make([]byte, syscall.CmsgSpace(4))
	_, n, _, _, _ := conn.ReadMsgUnix(port, rights) // after an error there are no rights
	messages, err := syscall.ParseSocketControlMessage(rights[:max(n, 0)])
	if err != nil || len(messages) == 0 {
		return nil, 0
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, 0
	}
	file := os.NewFile(uintptr(fds[0]), "listener")
	defer file.Close()
	listener, _ := net.FileListener(file)
	return listener, int(port[0])<<8 | int(port[1])
}
