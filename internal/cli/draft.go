package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/forge"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/prompt"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/step/draft"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/view"
)

// drafted is what `pawl draft --json` prints.
type drafted struct {
	Path string     `json:"path"`
	Note string     `json:"note,omitempty"`
	Cost cost.Spend `json:"spend"`
	Plan readPlan   `json:"plan"`
}

// ideaMegabytes is the most that a planner is given to read.
const ideaMegabytes = 1

func (a *app) draftCommand() *cobra.Command {
	var flags config.Flags
	var output string
	command := &cobra.Command{
		Use:   "draft TEXT|FILE|-|#N",
		Short: "Have an agent write a plan for an idea, a document or a GitHub issue",
		Long: `Have a read-only agent study the repository and write a plan. It prints the plan's path, and shows how
the plan would run. Nothing is run, and nothing is overwritten.`,
		Example:           "  pawl draft 'Let members reserve a book'\n  pawl draft docs/idea.md -o plans/reserve.md\n  pawl draft '#42'",
		Args:              takes(1, many),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	command.Flags().StringVarP(&output, "output", "o", "", "the `FILE` to write (default: plans/<name>.md)")
	agentFlags(command, &flags)
	command.Flags().Var(dollars(&flags.Budget), "budget", "what the planner may spend (default 50)")
	command.Flags().Var(wholeNumber(&flags.Attempts), "attempts", "tries at a plan that pawl can read (default 3)")
	return a.forPeople(a.printing(command, func(ctx context.Context, args []string) error {
		if err := checkOutput(output); err != nil {
			return err
		}
		here, err := a.locateOrInit(ctx)
		if err != nil {
			return err
		}
		settings, err := config.Load(here.Git.Dir, a.env, flags, config.Implied{})
		if err != nil {
			return client.Invalid(err)
		}
		var brief draft.Brief
		if brief.Output = output; output != "" && !filepath.IsAbs(output) {
			brief.Output = filepath.Join(a.cwd, output)
		}
		brief.Idea, err = a.readIdea(ctx, args)
		if err != nil {
			return err
		}
		for _, c := range projectChecks(ctx, here.Git, settings, false).All() {
			brief.Checks = append(brief.Checks, c.String())
		}
		attended, release := untilHangup(ctx)
		defer release()
		out, err := a.draft(attended, here, brief, settings)
		if err != nil && attended.Err() != nil {
			return exitInterrupted
		} else if err != nil {
			return err
		}
		return a.showDraft(ctx, here, out, brief.Issue, settings)
	}))
}

// checkOutput refuses an -o that names no file.
func checkOutput(output string) error {
	switch _, name := filepath.Split(output); {
	case output == "-":
		return client.Invalidf("-o - is not supported: the plan is saved to a file, whose path is printed; name one, or leave -o out")
	case output != "" && slices.Contains([]string{"", ".", ".."}, name):
		return client.Invalidf("-o %s names a folder; name the file, as in %s", output, filepath.Join(output, "plan.md"))
	}
	return nil
}

// untilHangup ends ctx when the terminal closes, as Ctrl-C would. Under nohup it does not.
func untilHangup(ctx context.Context) (context.Context, func()) {
	if signal.Ignored(syscall.SIGHUP) {
		return ctx, func() {}
	}
	ctx, release := signal.NotifyContext(ctx, syscall.SIGHUP)
	// Whatever was reading the output has ended too, and the planner has yet to be stopped.
	stop := context.AfterFunc(ctx, func() { signal.Ignore(syscall.SIGPIPE) })
	return ctx, func() { stop(); release() }
}

// pathLike matches one word that is surely meant as a file.
var pathLike = regexp.MustCompile(`^\S*(/\S*|\.(md|txt|markdown|rst|org|json|ya?ml))$`)

func (a *app) readIdea(ctx context.Context, args []string) (idea prompt.Idea, err error) {
	text := strings.Join(args, " ")
	path := text
	if !filepath.IsAbs(path) {
		path = filepath.Join(a.cwd, path)
	}
	switch {
	case text == "-":
		all := textutil.Bounded{Limit: ideaMegabytes << 20}
		_, err = io.Copy(&all, a.in)
		idea.Text = textutil.Decode([]byte(all.String()))
	case forge.IsIssue(text):
		idea.Issue, idea.Text, err = forge.GitHub{Dir: a.cwd, Env: a.env}.Issue(ctx, text)
		idea.Issue, idea.Text = cmp.Or(idea.Issue, text), agent.Shorten(idea.Text, ideaMegabytes<<17)
	case strings.Contains(text, "://") && !strings.Contains(text, " "):
		err = fmt.Errorf("%s is not the address of an issue, and pawl reads no other; save the page to a file, and name that", text)
	case pathLike.MatchString(text) || disk.Exists(path) && text != "":
		idea.File = text
		idea.Text, err = disk.ReadText(path, ideaMegabytes)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			err = fmt.Errorf("%s was taken for a file, and there is no such file; if it is the idea itself, say it in more than one word", text)
		}
	default:
		idea.Text, err = joinText(args)
	}
	switch {
	case err != nil:
	case strings.TrimSpace(idea.Text) == "":
		err = fmt.Errorf("%s is empty, so there is nothing to plan", cmp.Or(idea.File, "the text"))
	case strings.Contains(idea.Text, "\x00"):
		err = fmt.Errorf("%s is not text; save it as UTF-8 text or Markdown", cmp.Or(idea.File, "the input"))
	}
	idea.Text = secret.Mask(textutil.Clean(idea.Text), secret.Values(a.env))
	return idea, client.Invalid(err)
}

// draft sees the planner through its questions to a saved plan, or says why there is none.
func (a *app) draft(ctx context.Context, here client.Repository, brief draft.Brief, settings config.Settings) (draft.Outcome, error) {
	for {
		out, err := here.Draft(ctx, brief, settings, func(activity string) { a.tell("  planner: %s", textutil.Line(activity, 100)) })
		if err != nil || out.Kind == agent.Done {
			return out, err
		}
		if out.Kind != agent.Question {
			return out, a.noDraft(out, settings)
		}
		a.tell("\nThe planner asks:\n\n%s\n", out.Note)
		var answer string
		if isTerminal(a.in) && isTerminal(a.err) {
			answer, err = a.readLine(ctx, "Your answer: ")
		}
		if err != nil || answer == "" {
			a.tell("No plan was written. Draft again, with the answer added to the idea. Cost: %s.", view.Money(out.Spend))
			return out, cmp.Or(err, error(exitWaiting))
		}
		brief.Answers, brief.Spent = append(brief.Answers, prompt.Exchange{Message: out.Note, Reply: answer}), out.Spend
	}
}

func (a *app) noDraft(out draft.Outcome, settings config.Settings) exit {
	why, code := out.Note, exitWaiting
	switch out.Kind {
	case agent.Budget:
		why = fmt.Sprintf("the budget of $%.2f is spent; raise it with --budget", settings.Budget)
	case agent.Login:
		why = "the agent is not logged in: " + why
	case agent.Limit, agent.Billing, agent.Disk:
	case agent.Blocked:
		code = exitBlocked
	default:
		why, code = fmt.Sprintf("try %d of %[1]d failed: %s", settings.Attempts, why), exitBlocked
	}
	a.tell("pawl: no plan was written: %s\nCost: %s.", why, view.Money(out.Spend))
	if out.Kept != "" {
		a.tell("The planner's last text is in %s", out.Kept)
	}
	return code
}

func (a *app) showDraft(ctx context.Context, here client.Repository, out draft.Outcome, issue string, settings config.Settings) error {
	settings.Format, settings.Epic = "", ""
	p, err := here.LoadPlan([]string{out.Path}, settings)
	if err != nil {
		return fmt.Errorf("the plan is saved as %s, but: %w", out.Path, err)
	}
	read, path := describePlan(p, slices.Clone(p.Warnings)), a.short(out.Path)
	read.Checks = projectChecks(ctx, here.Git, settings, p.Rows)
	read.Advice = listed(plan.Advise(p, !read.Checks.Empty()))
	return result(a, drafted{Path: out.Path, Note: out.Note, Cost: out.Spend, Plan: read}, func(w io.Writer) {
		a.tell("")
		view.Plan(a.err, p, read.Checks, read.Warnings)
		view.Advice(a.err, read.Advice)
		if out.Note != "" {
			a.tell("\nThe planner says: %s", out.Note)
		}
		if issue != "" {
			a.tell("\nAnyone may have written the issue, so read the plan and its commands before you run it.")
		}
		a.tell("\nCost: %s. Edit the plan as you like, then start it:\n  pawl run %s\n", view.Money(out.Spend), view.Quote(path))
		line("%s", path)(w)
	})
}
