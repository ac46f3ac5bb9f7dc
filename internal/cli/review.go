package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/workflows"
)

// reviewed is what `pawl review --json` prints, before the key "diff".
type reviewed struct {
	Gate     *workflows.GateStatus `json:"gate"`
	Evidence *evidence.Evidence    `json:"evidence"`
}

func (a *app) reviewCommand() *cobra.Command {
	return a.onFeature(&cobra.Command{
		Use:     "review",
		Short:   "Show the open gate's evidence and diff",
		Example: "  pawl review | less",
	}, func(ctx context.Context, t *target, _ []string) error {
		gate, gathered, err := t.gateEvidence(ctx)
		if err != nil {
			return err
		}
		if tip, err := t.repo.Resolve(ctx, t.folder.BranchRef()); err == nil && tip != gate.Commit {
			a.tell("This evidence is stale: %s has moved to %.10s. `pawl run` checks that and opens the gate again.",
				t.folder.Branch(), tip)
		}
		c := comparison{from: gate.From, to: gate.Commit}
		if a.json {
			return printWithDiff(ctx, t, reviewed{Gate: gate, Evidence: gathered}, c)
		}
		line("%s", gathered.Markdown())(a.out)
		if err := t.showDiff(ctx, c); err != nil {
			return err
		}
		line("\nTo pass this gate:  pawl approve --commit %.12s\nTo send it back:    pawl reject 'what to change'",
			gate.Commit)(a.out)
		return nil
	})
}

func (t *target) gateEvidence(ctx context.Context) (*workflows.GateStatus, *evidence.Evidence, error) {
	status, err := t.status(ctx)
	if err != nil {
		return nil, nil, err
	}
	if status.Gate == nil {
		return nil, nil,
			fmt.Errorf("%s has no open gate; `pawl diff` and `pawl report` show its work so far", t.claim.Name)
	}
	gathered, err := evidence.Gather(ctx, t.repo, t.folder, status.Gate.From, status.Gate.Commit)
	return status.Gate, gathered, err
}
