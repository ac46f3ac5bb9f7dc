package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/view"
)

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	command := &cobra.Command{
		Use:   "logs [TASK]",
		Short: "Print what agents and checks wrote, in readable form",
		Long: `Print what agents and checks wrote, for the whole feature or one task. In place of a task, name
research, lead, operator or a reviewer, as in review-code. With --json, each piece is one line of JSON.`,
		Example:           "  pawl logs T3\n  pawl logs -f",
		Args:              takes(0, 1),
		ValidArgsFunction: a.completeFirstTask,
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing until the feature has ended")
	return a.onFeature(command, func(ctx context.Context, t *target, args []string) (err error) {
		only := ""
		if len(args) > 0 {
			only, err = t.LogName(args[0])
			if err != nil {
				return err
			}
		}
		printer := logPrinter{app: a}
		err = t.Logs(ctx, only, follow, printer.print)
		if err == nil && printer.heading == "" {
			a.tell("No agent or check has run for %s yet.", cmp.Or(only, t.Claim.Name))
		}
		return err
	})
}

var marks = map[string]string{
	agent.EventTool: "> ", agent.EventResult: "  ", agent.EventNotice: "! ", client.LogEnding: "= ",
}

// logPrinter prints output under a heading that names its source.
type logPrinter struct {
	*app
	heading string
}

func (p *logPrinter) print(piece client.LogLine) {
	heading := piece.Source
	if piece.Iteration > 0 {
		heading = fmt.Sprintf("iteration %d, %s", piece.Iteration, heading)
	}
	if piece.Task != "" {
		heading = piece.Task + ", " + heading
	}
	changed := heading != p.heading
	p.heading = heading
	if p.json {
		_ = newEncoder(p.out).Encode(piece) // a closed pipe ends the process
		return
	}
	if changed {
		fmt.Fprintf(p.out, "── %s\n", textutil.Line(heading, 200))
	}
	for line := range strings.SplitSeq(strings.TrimRight(view.Clean(piece.Text), "\n"), "\n") {
		fmt.Fprintln(p.out, marks[piece.Kind]+line)
	}
}
