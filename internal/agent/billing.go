package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/textutil"
)

// Route is how an agent's runs will be paid for, as far as can be told without starting it.
type Route struct {
	Description string
	Payment     cost.Payment
	LoggedIn    bool
}

// BillingRoute says how c's runs are paid for, from its arguments, env, and the CLI's login and settings files, also
// those in the given checkouts of the project. It starts no process.
func BillingRoute(c Choice, env []string, projects ...string) Route {
	agent, err := find(c.Name)
	if err != nil {
		return Route{Description: "unknown", Payment: cost.UnknownPayment}
	}
	return agent.route(c, env, slices.DeleteFunc(slices.Clone(projects), func(dir string) bool { return dir == "" }))
}

func billedTo(account string) Route {
	return Route{Description: account + ", billed by use", Payment: cost.ByUse, LoggedIn: true}
}

func subscription(account string) Route {
	return Route{Description: account + ", cost is notional", Payment: cost.BySubscription, LoggedIn: true}
}

func inDoubt(why string) Route {
	return Route{Description: why + ", so it counts as paid use", Payment: cost.UnknownPayment, LoggedIn: true}
}

// signs are what a CLI's many sources of settings say of the route. pawl does not copy the CLI's rules on which source
// wins: a sign of paid use in any of them counts.
type signs []Route

func (s *signs) add(r Route) { *s = append(*s, r) }

// route returns the first of the signs that speak most for paid use. With none, hint says how to log in.
func (s signs) route(hint string) Route {
	if len(s) == 0 {
		return Route{Description: "no login found: " + hint, Payment: cost.UnknownPayment}
	}
	route := s[0]
	for _, sign := range s {
		if route.Payment.And(sign.Payment) != route.Payment {
			route = sign
		}
	}
	return route
}

// maxSettings bounds a CLI's settings file. Claude Code's .claude.json can reach tens of megabytes.
const maxSettings = 64 << 20

// parse passes the text of a settings file to read, if there is such a file. One that cannot be read leaves the route
// in doubt. The reason is not shown, as a parser's error may quote a key.
func (s *signs) parse(path string, read func(text []byte) (ok bool)) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return
	case err == nil && info.Size() > maxSettings:
		s.add(inDoubt(fmt.Sprintf("%s is larger than the limit of %d MB", path, maxSettings>>20)))
		return
	case err == nil && info.Mode().IsRegular():
		data, err := os.ReadFile(path)
		text := textutil.Decode(data)
		if err == nil && (strings.TrimSpace(text) == "" || read([]byte(text))) {
			return
		}
	}
	s.add(inDoubt(path + " cannot be read"))
}

// systemRoot is where an administrator's settings are looked for. Tests move it.
var systemRoot = "/"

// systemDir returns the folder of an administrator's settings, given its names on Linux and on macOS.
func systemDir(linux, macOS string) string {
	if runtime.GOOS == "darwin" {
		return filepath.Join(systemRoot, "Library/Application Support", macOS)
	}
	return filepath.Join(systemRoot, "etc", linux)
}

// within returns the paths of a file in each of the folders that is known.
func within(name string, dirs ...string) (paths []string) {
	for _, dir := range dirs {
		if dir != "" {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// flagValues returns the values that args give a flag, as "--flag value", "--flag=value" or "-fvalue".
func flagValues(args []string, names ...string) (values []string) {
	for i, arg := range args {
		for _, name := range names {
			rest, ok := strings.CutPrefix(arg, name)
			switch {
			case !ok:
			case rest == "" && i+1 < len(args):
				values = append(values, args[i+1])
			case strings.HasPrefix(rest, "=") || rest != "" && len(name) == len("-f"):
				values = append(values, strings.TrimPrefix(rest, "="))
			}
		}
	}
	return values
}
