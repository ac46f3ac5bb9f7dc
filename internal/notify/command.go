package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

func commandNotifier() notifier {
	return notifier{
		key:    "command",
		chosen: func(t Target) bool { return strings.TrimSpace(t.Command) != "" },
		detail: func(t Target) string { return programOf(t.Command) },
		send:   sendCommand,
	}
}

// programOf names a command by its first word, since its arguments and assignments may hold a secret.
func programOf(command string) string {
	words := strings.Fields(command)
	if strings.Contains(words[0], "=") {
		name, _, _ := strings.Cut(words[0], "=")
		return name + "=…"
	}
	if len(words) > 1 {
		return words[0] + " …"
	}
	return words[0]
}

func sendCommand(ctx context.Context, d *delivery) error {
	input, err := json.Marshal(d.notice)
	if err != nil {
		return permanent("encode the notice: %w", err)
	}
	return d.run(ctx, append(input, '\n'), "/bin/sh", "-c", d.target.Command)
}

// tethered runs its arguments, and kills their process group when descriptor 3 closes. So a notifier that hangs does
// not outlive a killed service.
const tethered = `( (read -r _ <&3; kill -s KILL 0) & ) </dev/null >/dev/null 2>&1; exec "$@" 3<&-`

// run runs a program in a session of its own, so that it cannot prompt on a terminal, and kills its group at the end.
func (d *delivery) run(ctx context.Context, input []byte, path string, args ...string) error {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ours.Close()
	defer theirs.Close()
	var output lastBytes
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", tethered, "sh", path}, args...)...)
	cmd.Dir, cmd.ExtraFiles = d.dir, []*os.File{theirs}
	cmd.Env = append([]string{}, d.env...) // never nil, which would mean the service's own
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 500 * time.Millisecond // a child left behind may hold the pipes
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("run in %s: %w", d.dir, err)
	}
	err = cmd.Wait()
	_ = cmd.Cancel()
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	if said := d.quote(string(output)); said != "" {
		err = fmt.Errorf("%w: %s", err, said)
	}
	code := cmd.ProcessState.ExitCode()
	return &Error{Permanent: code == 126 || code == 127, Err: err} // the shell cannot run or find it
}

// lastBytes keeps the last lines of what is written to it.
type lastBytes []byte

func (b *lastBytes) Write(p []byte) (int, error) {
	const keep = 4096
	*b = append(*b, p...)
	if extra := len(*b) - keep; extra > 0 {
		// Whole lines only, so that no secret is cut before it is masked.
		_, rest, _ := bytes.Cut((*b)[extra:], []byte("\n"))
		*b = append((*b)[:0], rest...)
	}
	return len(p), nil
}
