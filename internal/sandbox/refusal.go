package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/sandbox/inside"
)

// Refusal is something that the sandbox kept from a job, with the setting that would allow it.
type Refusal struct {
	// What completes "The sandbox refused ...".
	What           string
	Setting, Value string
}

func (r Refusal) String() string {
	if r.Setting == "" {
		return "the sandbox refused " + r.What + ". pawl makes the commits, so turn off the command's own; only `--sandbox off` allows them"
	}
	value := r.Value
	if strings.ContainsAny(value, ` ,[]{}#&*!|>'"%@`) {
		value = strconv.Quote(value)
	}
	text := fmt.Sprintf("the sandbox refused %s; `%s: [%s]` in pawl.yaml allows that", r.What, r.Setting, value)
	if r.Setting == "sandbox_write" && !disk.Exists(r.Value) && !mayBeFolder(r.Value) {
		text += ", once you have made it"
	}
	return text
}

// What programs print of an error. The kernel tells nobody what it refused, so this is all that there is to go by.
var (
	readOnly   = regexp.MustCompile(`(?i)read-only file system|\bEROFS\b`)
	denied     = regexp.MustCompile(`(?i)permission denied|operation not permitted|\bE(ACCES|PERM)\b`)
	notFound   = regexp.MustCompile(`(?i)no such file|\bENOENT\b|not found|not exist|nonexistent|can(no|')t (open|connect|find)`)
	unset      = regexp.MustCompile(`(?i)not set|unset|missing|required|must be|undefined|unbound|KeyError|empty|not (found|defined)`)
	noLine     = regexp.MustCompile(`(?i)refused|could(n't| not) connect|failed to connect`)
	byProxy    = regexp.MustCompile(`(?i)\b403\b|forbidden|tunnel|proxy`)
	noNetwork  = regexp.MustCompile(`(?i)network is unreachable|EAI_AGAIN|ENOTFOUND|ENETUNREACH|could not resolve|name resolution|lookup .* on `)
	needsLogin = regexp.MustCompile(`\b(E401|ENEEDAUTH|ERR_PNPM_FETCH_401|YN0041)\b`)
	// harmless matches a warning, and the name of a test, which may say anything.
	harmless = regexp.MustCompile(`(?i)\bwarn(ing)?\b|^\W*(ok|not ok|pass(ed)?|skip(ped)?|run|subtest:)\s|^\s*[✓✔√▶○﹣]|\b(passed|ok)\W*(\d+%\])?$`)
	writing  = regexp.MustCompile(`(?i)creat|open|writ|mkdir|touch|remov|renam|unlink|errno|lock|EACCES|EPERM|\b(cp|mv|tee):`)

	pathInText = regexp.MustCompile(`['"‘` + "`" + `](/[^'"’` + "`" + `]+)|(?:^|[\s(=]|unix://)(/[^\s:'",;)]+(?: [^\s:'",;(/][^\s:'",;)]*)*)`)
	localPort  = regexp.MustCompile(`(?i)(?:127\.0\.0\.1|localhost|\[?::1\]?)\W{1,3}(?:port\W{1,2})?(\d{2,5})\b`)
	hostInText = regexp.MustCompile(`(?:EAI_AGAIN|ENOTFOUND|lookup|host(?:name)?:?) "?([a-z0-9-]+(?:\.[a-z0-9-]+)+)`)
)

// Explain returns what the sandbox refused a job that failed with this output, or nil. The job's folder is dir.
func (p *Policy) Explain(output, dir string, env []string) *Refusal {
	if p == nil {
		return nil
	}
	refused, _ := os.ReadFile(filepath.Join(dir, refusedFile))
	hosts, lines := strings.Fields(string(refused)), strings.Split(output, "\n")
	for i, line := range lines {
		if len(line) > 2000 || harmless.MatchString(line) {
			continue
		}
		if r := p.pathIn(lines[max(0, i-3) : i+1]); r != nil {
			return r
		}
		if r := p.addressIn(line, hosts); r != nil {
			return r
		}
		words := strings.FieldsFunc(line, func(c rune) bool { return c != '_' && !unicode.IsLetter(c) && !unicode.IsDigit(c) })
		if at := slices.IndexFunc(p.Withheld, func(name string) bool { return slices.Contains(words, name) }); at >= 0 && unset.MatchString(line) {
			return &Refusal{"the variable " + p.Withheld[at], "sandbox_env", p.Withheld[at]}
		}
		if needsLogin.MatchString(line) && p.HidesNpmSettings(env) {
			return &Refusal{"the registry's login in " + npmrc(env), "sandbox_read", npmrc(env)}
		}
	}
	if len(hosts) > 0 && byProxy.MatchString(output) {
		return hostRefusal(hosts[len(hosts)-1])
	}
	return nil
}

// pathIn looks at the last line. Some programs give the path a few lines before the reason.
func (p *Policy) pathIn(lines []string) *Refusal {
	line := lines[len(lines)-1]
	noWrite := readOnly.MatchString(line) || p.Backend.Name != Bubblewrap && denied.MatchString(line) &&
		writing.MatchString(pathInText.ReplaceAllString(line, " "))
	if !noWrite && !denied.MatchString(line) && !notFound.MatchString(line) {
		return nil
	}
	found := pathInText.FindAllStringSubmatch(line, -1)
	for i := len(lines) - 2; i >= 0 && len(found) == 0 && readOnly.MatchString(line); i-- {
		found = pathInText.FindAllStringSubmatch(lines[i], -1)
	}
	if len(found) == 0 {
		return nil
	}
	last := found[len(found)-1] // those before it are mostly the program's own
	path := disk.Real(filepath.Clean(strings.TrimRight(last[1]+withoutWords(last[2]), ".")))
	info, err := os.Stat(path)
	switch access := p.Rules.At(path); {
	case access == inside.Write && noWrite && err != nil && p.isClosed(existing(path)):
		return &Refusal{"to make " + path, "sandbox_write", toOpen(path)}
	case access != inside.Write && noWrite && inside.Under(path, p.Git):
		return &Refusal{What: "a change to git's own files"}
	case access == inside.Write || inside.Under(path, p.Own) || inTempFolder.MatchString(path):
	case err == nil && info.Mode()&fs.ModeSocket != 0:
		return &Refusal{"the socket " + path, "sandbox_write", path}
	case err == nil && access == inside.Hidden && !readOnly.MatchString(line):
		return &Refusal{"to read " + path, "sandbox_read", path}
	case noWrite && unix.Access(existing(path), unix.W_OK) == nil:
		return &Refusal{"to write " + path, "sandbox_write", toOpen(path)}
	case err == nil && p.Backend.Name == Bubblewrap && isReplaced(path) && p.Rules.Nearest(path) == nil && notFound.MatchString(line) &&
		!slices.ContainsFunc(p.Needed, func(needed string) bool { return inside.Under(path, needed) }):
		return &Refusal{"to read " + path, "sandbox_read", path}
	}
	return nil
}

// withoutWords takes the words that follow an unquoted path off it. A space is a part of the path up to the last
// folder that exists.
func withoutWords(text string) string {
	known := len(existing(cmp.Or(text, "/")))
	if at := strings.IndexByte(text[min(known, len(text)):], ' '); at >= 0 {
		return text[:known+at]
	}
	return text
}

func (p *Policy) hides(path string) bool { return p.Rules.At(disk.Real(path)) == inside.Hidden }

// existing returns the path, or the nearest folder above it that exists.
func existing(path string) string {
	for !disk.Exists(path) && path != "/" {
		path = filepath.Dir(path)
	}
	return path
}

// toOpen returns the least that must be writable for a path to be made.
func toOpen(path string) string {
	for !disk.Exists(filepath.Dir(path)) {
		path = filepath.Dir(path)
	}
	return path
}

func (p *Policy) addressIn(line string, refused []string) *Refusal {
	if !p.Strict {
		return nil
	}
	if at := slices.IndexFunc(refused, func(host string) bool { return strings.Contains(line, host) }); at >= 0 {
		return hostRefusal(refused[at])
	}
	if found := hostInText.FindStringSubmatch(line); found != nil && noNetwork.MatchString(line) && !p.reaches(found[1], "") {
		return hostRefusal(found[1])
	}
	if found := localPort.FindStringSubmatch(line); found != nil && noLine.MatchString(line) && !p.reaches("localhost", found[1]) &&
		listens(found[1]) {
		return &Refusal{"this machine's port " + found[1], "sandbox_ports", found[1]}
	}
	return nil
}

func hostRefusal(host string) *Refusal { return &Refusal{"the host " + host, "sandbox_hosts", host} }

// listens tells a server outside the sandbox from one that the job failed to start.
func listens(port string) bool {
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(context.Background(), "tcp", net.JoinHostPort("localhost", port))
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}
