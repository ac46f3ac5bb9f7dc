// Package migrate carries what an earlier release has left in PAWL_HOME and in Temporal over to this one.
//
// A history of format 1 cannot replay through today's Feature. So each open feature is read as data into a snapshot,
// its run is terminated, and the same workflow id is started from that snapshot. Its agents go on meanwhile.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/fault"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/step/lifecycle"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/workflows"
)

// Host is the service that migrates. Its workers must not poll yet, and it must not sweep.
type Host struct {
	ID         string
	Client     client.Client
	Workspaces *workspace.Manager
	Log        *slog.Logger
}

// Run migrates whatever is of format 1. It can be killed at any point, and run again.
func Run(ctx context.Context, h Host) error {
	dir := h.Workspaces.Home
	if dir.Format < home.Format {
		if err := h.readdressNotices(ctx); err != nil {
			h.Log.Warn("notices that were being retried are dropped", "error", err)
		}
		fault.Point("migration-begun")
		if err := dir.Stamp(); err != nil { // from here on, an earlier pawl refuses the home
			return err
		}
	}
	// A feature may be on another cluster than today's, so each says for itself whether it has been migrated.
	claims, err := store.Claims(dir, "*")
	if err != nil {
		h.Log.Warn("features of an earlier release could not be looked for", "error", err)
	}
	for _, claim := range claims {
		if claim.Format >= home.Format || claim.Ended != "" {
			continue
		}
		if err := h.migrate(ctx, claim); err != nil {
			return fmt.Errorf("cannot carry the feature %s over from an earlier pawl: %w", claim.Name, err)
		}
	}
	return nil
}

// pending is a feature whose old run is to be terminated, or has been.
type pending struct {
	RunID    string             `json:"run_id"`
	Snapshot workflows.Snapshot `json:"snapshot"`
}

func (h Host) migrate(ctx context.Context, claim store.Claim) error {
	folder := store.At(h.Workspaces.Home, claim.Ref)
	file := folder.Path("migration.json")
	saved, begun, err := disk.Load[pending](file)
	if err != nil {
		return err
	}
	if !begun {
		saved.RunID, err = h.openRun(ctx, claim)
		if saved.RunID == "" {
			return err
		}
		run, err := h.read(ctx, claim, saved.RunID)
		if err != nil || !run.Opened { // so short a history replays
			return err
		}
		saved.Snapshot, _, err = h.snapshot(ctx, run)
		if err != nil { // it must not keep the other features from running
			h.Log.Error("a feature of an earlier pawl cannot be read, and is left as it is", "feature", claim.Name, "error", err)
			return nil
		}
		if err := disk.Save(file, saved); err != nil {
			return err
		}
	}
	fault.Point("migration-saved")
	if err := h.end(ctx, claim, &saved); err != nil {
		return err
	}
	fault.Point("migration-terminated")
	if err := h.start(ctx, claim, saved.Snapshot); err != nil {
		return err
	}
	fault.Point("migration-started")
	claim.Format = home.Format
	if err := folder.SaveClaim(claim); err != nil {
		return err
	}
	h.Log.Info("migrated", "feature", claim.Name, "workflow", claim.WorkflowID)
	return os.Remove(file)
}

// openRun returns the id of the claim's run, or "" if it has ended.
func (h Host) openRun(ctx context.Context, claim store.Claim) (string, error) {
	described, err := h.Client.DescribeWorkflowExecution(ctx, claim.WorkflowID, "")
	info := described.GetWorkflowExecutionInfo()
	if info.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING || activities.Instance(info.GetFirstRunId()) != claim.Instance {
		return "", unlessGone(err)
	}
	return info.GetExecution().GetRunId(), nil
}

// end terminates the old run and its tasks, and takes the snapshot again, since a signal may have come meanwhile.
func (h Host) end(ctx context.Context, claim store.Claim, saved *pending) error {
	const reason = "pawl was upgraded; the feature goes on in a new run"
	if err := h.Client.TerminateWorkflow(ctx, claim.WorkflowID, saved.RunID, reason); unlessGone(err) != nil {
		return err
	}
	run, err := h.read(ctx, claim, saved.RunID)
	if err != nil {
		return unlessGone(err) // the namespace has dropped the history since a kill, and the saved snapshot will do
	}
	for _, t := range run.Tasks {
		if t.child == nil {
			continue
		}
		if err := h.Client.TerminateWorkflow(ctx, t.child.workflowID, "", reason); unlessGone(err) != nil {
			return err
		}
	}
	// What the new run will not attach to must not run on unseen, and its cost must be in the snapshot.
	_, orphans, err := h.snapshot(ctx, run)
	if err = errors.Join(err, h.stop(ctx, claim, orphans)); err != nil {
		return err
	}
	saved.Snapshot, _, err = h.snapshot(ctx, run)
	return err
}

func (h Host) stop(ctx context.Context, claim store.Claim, folders []string) error {
	d, err := h.Workspaces.Open(claim.Ref)
	for _, folder := range folders {
		if err == nil {
			_, err = lifecycle.Stop(ctx, d, lifecycle.StopRequest{Feature: claim.Ref, Folder: folder})
		}
	}
	return err
}

func (h Host) start(ctx context.Context, claim store.Claim, snapshot workflows.Snapshot) error {
	carried, err := snapshot.Carry()
	if err != nil {
		return err
	}
	options := workflows.StartOptions(claim.WorkflowID, h.ID)
	options.Memo = map[string]any{activities.InstanceMemo: claim.Instance}
	options.WorkflowIDConflictPolicy = enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING
	_, err = h.Client.ExecuteWorkflow(ctx, options, workflows.FeatureType, workflows.Input{Repo: claim.Repo, Name: claim.Name, Carried: carried})
	return err
}

func unlessGone(err error) error {
	if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
		return nil
	}
	return err
}
