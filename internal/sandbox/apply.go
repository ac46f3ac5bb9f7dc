package sandbox

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"slices"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/sandbox/inside"
	"github.com/pawl/pawl/internal/textutil"
)

// Apply turns a command into one that runs confined. The id is the job's own, and dir is its folder. The caller calls
// release once the command's processes are gone.
func (p *Policy) Apply(cmd *exec.Cmd, id, dir string) (release func(), err error) {
	if p == nil {
		return func() {}, nil
	}
	life, end := context.WithCancel(context.Background())
	release = func() {
		end()
		Clear(id)
	}
	cmd.Env = append(cmd.Env, p.Set...)
	var way *proxy
	if p.Strict {
		way = newProxy(life, p, cmd.Env, dir)
	}
	if p.Backend.Name == Bubblewrap {
		err = p.bubblewrap(cmd, way)
	} else {
		err = p.withTempFolder(cmd, id, way)
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// withTempFolder applies the back ends that cannot give a job a /tmp of its own.
func (p *Policy) withTempFolder(cmd *exec.Cmd, id string, way *proxy) error {
	if err := os.Mkdir(tempFolder(id), 0o700); err != nil {
		return err
	}
	p = p.Writing(tempFolder(id))
	cmd.Env = append(cmd.Env, tempVariables(disk.Real(tempFolder(id)))...)
	if p.Backend.Name == Seatbelt {
		return p.seatbelt(cmd, way)
	}
	cmd.Path, cmd.Args = ownProgram, slices.Concat([]string{inside.Name}, inside.LandlockArgs(p.Rules), []string{cmd.Path}, cmd.Args)
	return nil
}

// ownProgram is pawl itself, even if an upgrade has replaced its file.
const ownProgram = "/proc/self/exe"

// tempFolder is short, since the path of a Unix socket in it may have only about 100 bytes.
func tempFolder(id string) string { return "/tmp/pawl-" + textutil.Digest(id) }

var inTempFolder = regexp.MustCompile(`^(/private)?/tmp/pawl-[0-9a-f]{16}(/|$)`)

// Clear removes what the job with this id has left outside its folder.
func Clear(id string) { _ = disk.RemoveAll(tempFolder(id)) }
