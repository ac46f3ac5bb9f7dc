package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/view"
	"github.com/pawl/pawl/workflows"
)

type queryAnswer = client.QueryWorkflowWithOptionsResponse

// status returns the feature's status. Only an open feature needs the service.
func (t *target) status(ctx context.Context) (workflows.Status, error) {
	claim, claimed, err := t.folder.Claim()
	if err != nil {
		return workflows.Status{}, err
	}
	if !claimed {
		claim = t.claim
	}
	if claim.Ended != "" {
		return t.lastStatus(claim)
	}
	answer, err := call(ctx, t.link, func(ctx context.Context, c client.Client) (*queryAnswer, error) {
		// Without this, a terminated workflow would answer that it is running.
		return c.QueryWorkflowWithOptions(ctx, &client.QueryWorkflowWithOptionsRequest{
			WorkflowID: claim.WorkflowID, QueryType: workflows.StatusQuery,
			QueryRejectCondition: enums.QUERY_REJECT_CONDITION_NOT_COMPLETED_CLEANLY,
		})
	})
	switch {
	case notFound(err):
		return t.abandoned(ctx, claim, "Temporal no longer has its workflow.")
	case err != nil:
		return workflows.Status{}, err
	case answer.QueryRejected.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW:
		return t.status(ctx)
	case answer.QueryRejected != nil:
		return t.abandoned(ctx, claim, t.whyClosed(ctx, claim.WorkflowID, answer.QueryRejected.GetStatus()))
	}
	var status workflows.Status
	if err := answer.QueryResult.Get(&status); err != nil {
		return status, err
	}
	return status, t.completeQuestions(status.Questions)
}

// completeQuestions gives the questions their whole text, of which history has only the two ends.
func (t *target) completeQuestions(questions []workflows.QuestionStatus) error {
	if !slices.ContainsFunc(questions, func(q workflows.QuestionStatus) bool { return strings.Contains(q.Text, "…") }) {
		return nil
	}
	journal, err := t.folder.Journal()
	if err != nil {
		return err
	}
	for i, question := range questions {
		if last := journal.Of(question.Task).Last(store.Returned); last != nil && last.Outcome.Report.Note != "" {
			questions[i].Text = last.Outcome.Report.Note
		}
	}
	return nil
}

func (t *target) whyClosed(ctx context.Context, workflowID string, how enums.WorkflowExecutionStatus) string {
	switch how {
	case enums.WORKFLOW_EXECUTION_STATUS_FAILED:
		if _, err := closing(ctx, t.link, workflowID); err != nil {
			return "Its workflow failed: " + plain(err)
		}
	case enums.WORKFLOW_EXECUTION_STATUS_TIMED_OUT:
		return "Its workflow timed out."
	case enums.WORKFLOW_EXECUTION_STATUS_CANCELED:
		return "Its workflow was cancelled."
	}
	return "Its workflow was " + strings.ToLower(how.String()) + "."
}

// closing reports whether a workflow's latest run has closed, and then returns the error that it closed with.
func closing(ctx context.Context, l *link, workflowID string) (bool, error) {
	return call(ctx, l, func(ctx context.Context, c client.Client) (bool, error) {
		described, err := c.DescribeWorkflowExecution(ctx, workflowID, "")
		info := described.GetWorkflowExecutionInfo()
		if err != nil || slices.Contains([]enums.WorkflowExecutionStatus{enums.WORKFLOW_EXECUTION_STATUS_RUNNING,
			enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW}, info.GetStatus()) {
			return notFound(err), err
		}
		return true, c.GetWorkflow(ctx, workflowID, info.GetExecution().GetRunId()).Get(ctx, nil)
	})
}

func (t *target) lastStatus(claim store.Claim) (workflows.Status, error) {
	status, found, err := disk.Load[workflows.Status](t.folder.StatusFile())
	if err != nil || found {
		status.Billing = status.Spend.Billing(status.Billing)
		return status, err
	}
	return t.recollect(claim, "")
}

// abandoned ends the claim of a workflow that closed without running any of pawl's code.
func (t *target) abandoned(ctx context.Context, claim store.Claim, why string) (workflows.Status, error) {
	lock, err := disk.Lock(ctx, t.folder.RepoLock())
	if err != nil {
		return workflows.Status{}, err
	}
	now, claimed, err := t.folder.Claim()
	if err == nil && claimed &&
		(now.Ended != "" || now.Instance != claim.Instance || !now.Updated.Equal(claim.Updated)) {
		disk.Unlock(lock)
		return t.status(ctx) // it ended properly after all, or was opened again
	}
	defer disk.Unlock(lock)
	claim.Ended = string(workflows.FeatureCancelled)
	status, recalled := t.recollect(claim, why)
	status.Commit, _ = t.repo.In(claim.Repo).Resolve(ctx, claim.BranchRef()) // the repository may be gone too
	if err := errors.Join(err, recalled); err != nil || !claimed {
		return status, err
	}
	if err := disk.Save(t.folder.StatusFile(), status); err != nil {
		return status, err
	}
	return status, t.folder.SaveClaim(claim)
}

// recollect makes an ended feature's status from its records.
func (t *target) recollect(claim store.Claim, detail string) (workflows.Status, error) {
	status := workflows.Status{
		Feature: claim.Name, WorkflowID: claim.WorkflowID, Branch: claim.Branch(), State: workflows.State(claim.Ended),
		Detail: detail, Settled: true, Phases: []string{}, Tasks: []workflows.TaskStatus{},
		Questions: []workflows.QuestionStatus{}, Messages: []workflows.MessageStatus{},
	}
	journal, err := t.folder.Journal()
	if err != nil {
		return status, err
	}
	status.Spend, status.CostUSD = journal.Spend(), journal.Spend().USD
	status.Billing = status.Spend.Billing("")
	spec, found, err := t.folder.Spec()
	if err != nil || !found {
		return status, err
	}
	status.BudgetUSD, status.BudgetGiven = spec.Settings.Budget, spec.Settings.BudgetGiven
	for _, phase := range spec.Plan.Phases {
		status.Phases = append(status.Phases, phase.Name)
	}
	for _, task := range allTasks(spec, journal) {
		entries := journal.Of(task.ID)
		row := workflows.TaskStatus{ID: task.ID, Title: task.Title, Phase: task.Phase, State: workflows.TaskPending,
			Attempts: len(entries.Only(store.Failed))}
		for _, entry := range entries.Only(store.Returned) {
			if entry.Handoff != nil {
				row.Continuations++
			}
		}
		switch last := entries.Last(store.Landed, store.Blocked); {
		case entries.Standing() == store.Landed:
			row.State, row.Commit, row.Attempts = workflows.TaskDone, last.Commit, row.Attempts+1
			if last.Noop {
				row.State = workflows.TaskNoop
			}
		case entries.Standing() == store.Blocked:
			row.State, row.Reason = workflows.TaskBlocked, last.Text
		case entries.Standing() == store.Skipped || task.Skipped:
			row.State = workflows.TaskSkipped
		case entries.Standing() == "" && task.Done:
			row.State = workflows.TaskDone
		}
		status.Tasks = append(status.Tasks, row)
	}
	return status, nil
}

// scene returns the feature as it is now, reading only what has changed since last.
func (t *target) scene(ctx context.Context, last view.Scene) (view.Scene, error) {
	status, err := t.status(ctx)
	if err != nil {
		return last, err
	}
	return last.Next(t.instance(), status)
}

func (t *target) sceneOf(status workflows.Status) (view.Scene, error) {
	return view.Load(t.instance(), status)
}

// instance returns the folder with the id of the workflow that acts now, which names the folder of its jobs.
func (t *target) instance() store.Folder {
	folder := t.folder
	if claim, claimed, _ := folder.Claim(); claimed {
		folder.Ref = claim.Ref
	}
	return folder
}

func hasEnded(status workflows.Status) bool {
	return status.State == workflows.FeatureDone || status.State == workflows.FeatureCancelled
}
