package activities

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"
	"go.uber.org/mock/gomock"

	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/notify"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
)

//go:generate mockgen -destination sender_mock_test.go -package activities -write_package_comment=false github.com/pawl/pawl/internal/notify Sender

var (
	mailNotifier  = notify.Target{Command: "./mail.sh"}
	pagerNotifier = notify.Target{Command: "./page.sh"}
	doneNotice    = notify.Notice{ID: "n1", Type: "feature.done", Feature: "lending"}
)

// postFixture is a feature whose notices go to a mock.
type postFixture struct {
	t      *testing.T
	folder store.Folder
	repo   string
	sender *MockSender
	steps  *Activities
}

func newPostFixture(t *testing.T, notifiers ...notify.Target) *postFixture {
	h, log := home.Home{Dir: t.TempDir()}, slog.New(slog.DiscardHandler)
	f := &postFixture{t: t, folder: store.At(h, store.Ref{Key: "shop", Name: "lending"}), repo: t.TempDir(),
		sender: NewMockSender(gomock.NewController(t))}
	f.steps = New(Deps{Home: h, Sender: f.sender, Log: log})
	f.configure(notifiers...)
	return f
}

func (f *postFixture) configure(notifiers ...notify.Target) {
	spec := &store.Spec{Repo: f.repo, Plan: &plan.Plan{}}
	spec.Settings.Notify = notifiers
	require.NoError(f.t, f.folder.SaveSpec(spec))
}

func (f *postFixture) expect(to notify.Target) *gomock.Call {
	return f.sender.EXPECT().Send(gomock.Any(), to, doneNotice, f.repo, gomock.Any())
}

// failAndConfigure expects one attempt, which fails while the user edits the list.
func (f *postFixture) failAndConfigure(to notify.Target, notifiers ...notify.Target) *gomock.Call {
	return f.expect(to).DoAndReturn(func(context.Context, notify.Target, notify.Notice, string, []string) error {
		f.configure(notifiers...)
		return &notify.Error{Err: errors.New("exit 1")}
	})
}

// post runs Post under Temporal's retries.
func (f *postFixture) post(to notify.Target) error {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(sdklog.NewStructuredLogger(f.steps.deps.Log))
	env := suite.NewTestWorkflowEnvironment()
	env.RegisterActivity(f.steps.Post)
	env.ExecuteWorkflow(func(ctx workflow.Context) error {
		ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Minute,
			RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: NoticeAttempts}})
		in := Posting{Feature: f.folder.Ref, Notifier: to.ID(), Notice: doneNotice}
		return workflow.ExecuteActivity(ctx, f.steps.Post, in).Get(ctx, nil)
	})
	return env.GetWorkflowError()
}

func TestPostRetriesTheSameNotifierAfterTheListIsReordered(t *testing.T) {
	f := newPostFixture(t, mailNotifier, pagerNotifier)
	gomock.InOrder(f.failAndConfigure(pagerNotifier, pagerNotifier, mailNotifier), f.expect(pagerNotifier))
	require.NoError(t, f.post(pagerNotifier))
}

func TestPostSendsNothingMoreToARemovedNotifier(t *testing.T) {
	f := newPostFixture(t, mailNotifier, pagerNotifier)
	f.failAndConfigure(mailNotifier, pagerNotifier).Times(1)
	require.NoError(t, f.post(mailNotifier))
}

func TestPostDoesNotRetryAPermanentFailure(t *testing.T) {
	f := newPostFixture(t, mailNotifier)
	f.expect(mailNotifier).Return(&notify.Error{Permanent: true, Err: errors.New("not found")}).Times(1)
	require.ErrorContains(t, f.post(mailNotifier), "not found")
}
