package client

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"go.temporal.io/api/enums/v1"
	sdk "go.temporal.io/sdk/client"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/workflows"
)

type queryResponse = sdk.QueryWorkflowWithOptionsResponse

// Status returns the feature's status. Only an open feature needs the service.
func (f *Feature) Status(ctx context.Context) (workflows.Status, error) {
	if f.client.statuses != nil {
		return f.client.statuses.of(ctx, f)
	}
	return f.queryStatus(ctx)
}

func (f *Feature) queryStatus(ctx context.Context) (workflows.Status, error) {
	claim, claimed, err := f.Folder.Claim()
	if err != nil {
		return workflows.Status{}, err
	}
	if !claimed {
		claim = f.Claim
	}
	if claim.Ended != "" {
		return f.lastStatus(claim)
	}
	answer, err := call(ctx, f.client, func(ctx context.Context, tc sdk.Client) (*queryResponse, error) {
		// Without this, a terminated workflow would answer that it is running.
		return tc.QueryWorkflowWithOptions(ctx, &sdk.QueryWorkflowWithOptionsRequest{
			WorkflowID: claim.WorkflowID, QueryType: workflows.StatusQuery,
			QueryRejectCondition: enums.QUERY_REJECT_CONDITION_NOT_COMPLETED_CLEANLY,
		})
	})
	switch {
	case notFound(err):
		return f.markAbandoned(ctx, claim, "Temporal no longer has its workflow. `pawl run` goes on from the branch.")
	case err != nil:
		return workflows.Status{}, err
	case answer.QueryRejected.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW:
		return f.Status(ctx)
	case answer.QueryRejected != nil:
		return f.markAbandoned(ctx, claim, f.whyClosed(ctx, claim.WorkflowID, answer.QueryRejected.GetStatus()))
	}
	var status workflows.Status
	err = answer.QueryResult.Get(&status)
	if err != nil {
		return status, err
	}
	return status, f.completeQuestions(status.Questions)
}

// completeQuestions gives the questions their whole text, of which history has only the two ends.
func (f *Feature) completeQuestions(questions []workflows.QuestionStatus) error {
	if !slices.ContainsFunc(questions, func(q workflows.QuestionStatus) bool { return strings.Contains(q.Text, "…") }) {
		return nil
	}
	journal, err := f.Folder.Journal()
	if err != nil {
		return err
	}
	for i, question := range questions {
		if last := journal.Of(question.Task).Return; last != nil && last.Outcome.Report.Note != "" {
			questions[i].Text = last.Outcome.Report.Note
		}
	}
	return nil
}

func (f *Feature) whyClosed(ctx context.Context, workflowID string, how enums.WorkflowExecutionStatus) string {
	switch how {
	case enums.WORKFLOW_EXECUTION_STATUS_FAILED:
		if _, err := f.client.closed(ctx, workflowID); err != nil {
			return "Its workflow failed: " + err.Error()
		}
	case enums.WORKFLOW_EXECUTION_STATUS_TIMED_OUT:
		return "Its workflow timed out."
	case enums.WORKFLOW_EXECUTION_STATUS_CANCELED:
		return "Its workflow was cancelled."
	}
	return "Its workflow was " + strings.ToLower(how.String()) + "."
}

func (f *Feature) lastStatus(claim store.Claim) (workflows.Status, error) {
	status, found, err := disk.Load[workflows.Status](f.Folder.StatusFile())
	if err != nil || found {
		status.Billing = status.Spend.Billing(status.Billing)
		return status, err
	}
	return f.rebuildStatus(claim, "")
}

// markAbandoned ends the claim of a workflow that closed without running any of pawl's code.
func (f *Feature) markAbandoned(ctx context.Context, claim store.Claim, why string) (workflows.Status, error) {
	lock, err := disk.Lock(ctx, f.Folder.RepoLock())
	if err != nil {
		return workflows.Status{}, err
	}
	now, claimed, err := f.Folder.Claim()
	if err == nil && claimed &&
		(now.Ended != "" || now.Instance != claim.Instance || !now.Updated.Equal(claim.Updated)) {
		disk.Unlock(lock)
		return f.Status(ctx) // it ended properly after all, or was opened again
	}
	defer disk.Unlock(lock)
	claim.Ended = string(workflows.FeatureCancelled)
	status, rebuildErr := f.rebuildStatus(claim, why)
	status.Commit, _ = f.Repo.In(claim.Repo).Resolve(ctx, claim.BranchRef()) // the repository may be gone too
	if err := errors.Join(err, rebuildErr); err != nil || !claimed {
		return status, err
	}
	err = disk.Save(f.Folder.StatusFile(), status)
	if err != nil {
		return status, err
	}
	return status, f.Folder.SaveClaim(claim)
}

// rebuildStatus makes an ended feature's status from its records.
func (f *Feature) rebuildStatus(claim store.Claim, detail string) (workflows.Status, error) {
	status := workflows.Status{
		Feature: claim.Name, WorkflowID: claim.WorkflowID, Branch: claim.Branch(), State: workflows.State(claim.Ended),
		Detail: detail, Settled: true, Phases: []string{}, Tasks: []workflows.TaskStatus{},
		Questions: []workflows.QuestionStatus{}, Messages: []workflows.MessageStatus{},
	}
	journal, err := f.Folder.Journal()
	if err != nil {
		return status, err
	}
	status.Spend, status.CostUSD = journal.Spend(), journal.Spend().USD
	status.Billing = status.Spend.Billing("")
	spec, found, err := f.Folder.Spec()
	if err != nil || !found {
		return status, err
	}
	status.BudgetUSD, status.BudgetGiven = spec.Settings.Budget, spec.Settings.BudgetGiven
	for _, phase := range spec.Plan.Phases {
		status.Phases = append(status.Phases, phase.Name)
	}
	for _, task := range allTasks(spec, journal) {
		h := journal.Of(task.ID)
		row := workflows.TaskStatus{ID: task.ID, Title: task.Title, Phase: task.Phase, State: workflows.TaskPending,
			Attempts: len(h.Failures), Continuations: h.Continuations}
		switch {
		case h.Status == store.StatusLanded:
			row.State, row.Commit, row.Attempts = workflows.TaskDone, h.Landed.Commit, row.Attempts+1
			row.Proof = cmp.Or(h.Proved, &store.Proved{}).Shown(h.Checked == nil)
			if h.Landed.Noop {
				row.State = workflows.TaskNoop
			}
		case h.Status == store.StatusBlocked:
			row.State, row.Reason = workflows.TaskBlocked, h.Blocked.Reason
		case h.Status == store.StatusSkipped || task.Skipped:
			row.State = workflows.TaskSkipped
		case h.Status == 0 && task.Done:
			row.State = workflows.TaskDone
		}
		status.Tasks = append(status.Tasks, row)
	}
	return status, nil
}

// Ended reports whether a feature is done or cancelled.
func Ended(status workflows.Status) bool {
	return status.State == workflows.FeatureDone || status.State == workflows.FeatureCancelled
}
