package sandbox

import (
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/sandbox/inside"
)

// seatbeltBase denies all but what any program needs. The keychain stays within reach, since Claude Code's login is
// there; it asks the user before it gives one program another's secret.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork pseudo-tty ipc-posix-sem ipc-posix-shm user-preference-read iokit-get-properties system-socket)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-regex #"^(hw|machdep|vm|net|security|sysctl)\.") (sysctl-name-regex #"^kern\."))
(deny sysctl-read (sysctl-name-regex #"^kern\.procargs"))
(allow sysctl-write (sysctl-name "kern.tcsm_enable") (sysctl-name "kern.grade_cputype"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup (global-name-regex #"^com\.apple\.(system\.opendirectoryd|SystemConfiguration)\.")
  (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.logd") (global-name "com.apple.system.logger")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.PowerManagement.control")
  (global-name "com.apple.fonts") (global-name "com.apple.FontObjectsServer") (global-name "com.apple.SecurityServer")
  (global-name "com.apple.securityd.xpc") (global-name "com.apple.trustd.agent"))
(allow file-read*)
(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|u?random|tty|ttys[0-9]+|ptmx|dtracehelper|fd/[0-9]+)$"))
(allow network-bind network-inbound (local ip "*:*"))
`

const seatbeltOpen = `(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.networkd") (global-name "com.apple.ocspd"))
`

func (p *Policy) seatbelt(cmd *exec.Cmd, way *proxy) error {
	ports := p.Ports
	if way != nil {
		listener, err := (&net.ListenConfig{}).Listen(way.life, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		go way.serve(listener, 0)
		port := listener.Addr().(*net.TCPAddr).Port
		ports, cmd.Env = append([]int{port}, ports...), append(cmd.Env, inside.ProxyVariables(port)...)
	}
	cmd.Path, cmd.Args = p.Backend.Program, slices.Concat([]string{p.Backend.Program}, p.seatbeltArgs(ports), []string{"--", cmd.Path}, cmd.Args[1:])
	return nil
}

// seatbeltArgs returns the profile, in which a later rule overrules an earlier. Paths are parameters, and so never code.
func (p *Policy) seatbeltArgs(ports []int) (args []string) {
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	if !p.Strict {
		profile.WriteString(seatbeltOpen)
	}
	for _, port := range ports {
		fmt.Fprintf(&profile, "(allow network-outbound (remote ip \"localhost:%d\"))\n", port)
	}
	for i, rule := range p.Rules.Mounts(nil) {
		args = append(args, fmt.Sprintf("-DP%d=%s", i, rule.Path))
		text := map[inside.Access]string{
			inside.Hidden: "(deny file-read-data file-read-xattr file-write* (subpath P))",
			inside.Read:   "(allow file-read* (subpath P)) (deny file-write* (subpath P))",
			inside.Write: "(allow file-read* file-write* (subpath P)) (deny file-write-unlink (literal P)) " +
				"(allow network-bind (local unix-socket (subpath P))) (allow network-outbound (remote unix-socket (subpath P)))",
		}[rule.Access]
		profile.WriteString(strings.ReplaceAll(text, " P)", fmt.Sprintf(` (param "P%d"))`, i)) + "\n")
	}
	return append(args, "-p", profile.String())
}
