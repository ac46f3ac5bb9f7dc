package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/service"
	"github.com/pawl/pawl/internal/version"
)

// Main runs the command that the process's arguments name, and returns its exit code.
func Main(embed service.Embed) int {
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt)
	defer release()
	context.AfterFunc(ctx, release) // a second Ctrl-C ends the process at once
	cwd, err := os.Getwd()
	if err != nil {
		fmt.Fprintf(os.Stderr, "pawl: the current directory is gone (%v); change to one that exists\n", err)
		return int(exitUsage)
	}
	a := &app{in: os.Stdin, out: os.Stdout, err: os.Stderr, env: os.Environ(), cwd: cwd, embed: embed}
	return int(a.execute(ctx, os.Args[1:]))
}

func (a *app) execute(ctx context.Context, args []string) exit {
	defer a.close()
	root := a.root()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err != nil && !a.parsed {
		err = client.Invalidf("%s\nSee `%s --help`.", strings.TrimSpace(err.Error()), command.CommandPath())
	}
	if err != nil && ctx.Err() != nil {
		return exitInterrupted
	}
	code, message := explain(err)
	if message != "" {
		a.tell("pawl: %s", secret.Mask(message, secret.Values(a.env)))
	}
	return code
}

func (a *app) root() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "pawl",
		Short: "Run a plan through coding agents, one checked commit per task",
		Long: `pawl runs a plan through coding agents and leaves a branch, pawl/<name>, with one checked
commit per task. A run survives crashes, usage limits and restarts.

Exit codes: 0 done, 1 failed, 2 bad usage, plan or settings, 3 blocked tasks remain,
4 waiting for a person, 130 interrupted.`,
		Example:          "  pawl demo\n  pawl draft 'Let members reserve a book'\n  pawl run plans/reserve-a-book.md",
		Version:          version.String(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { a.parsed = true },
	}
	root.SetIn(a.in)
	root.SetOut(a.out)
	root.SetErr(a.err)
	root.SetVersionTemplate("pawl {{.Version}}\n")
	group := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, command := range commands {
			command.GroupID = id
			root.AddCommand(command)
		}
	}
	group("run", "Run a plan:", a.draftCommand(), a.runCommand(), a.planCommand(), a.pauseCommand(), a.resumeCommand(), a.cancelCommand())
	group("watch", "Watch:", a.statusCommand(), a.webCommand(), a.listCommand(), a.logsCommand(), a.promptCommand(), a.eventsCommand(), a.costCommand(),
		a.reportCommand())
	group("steer", "Steer and decide:", a.sayCommand(), a.askCommand(), a.answerCommand(), a.reviewCommand(),
		a.approveCommand(), a.rejectCommand(), a.confirmCommand())
	group("fix", "Fix a task:", a.retryCommand(), a.skipCommand(), a.takeCommand(), a.doneCommand(), a.undoCommand())
	group("finish", "Take the result:", a.diffCommand(), a.addCommand(), a.syncCommand(), a.mergeCommand(), a.cleanCommand())
	group("setup", "Set up:", a.demoCommand(), a.initCommand(), a.doctorCommand(), a.serviceCommand(),
		a.versionCommand())
	root.SetHelpCommandGroupID("setup")
	root.SetCompletionCommandGroupID("setup")
	addBuiltIns(root)
	return root
}

// action is a command's work, apart from its parsing.
type action func(ctx context.Context, args []string) error

// printing finishes a command that prints a result.
func (a *app) printing(command *cobra.Command, run action) *cobra.Command {
	command.Flags().BoolVar(&a.json, "json", false, "print the result as JSON")
	command.RunE = func(command *cobra.Command, args []string) error { return run(command.Context(), args) }
	if command.Args == nil {
		command.Args = takes(0, 0)
	}
	if command.ValidArgsFunction == nil {
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	return command
}

// onFeature finishes a command that acts on one feature.
func (a *app) onFeature(command *cobra.Command, run func(context.Context, *target, []string) error) *cobra.Command {
	a.featureFlag(command, "the feature to act on (default: the most recent)")
	return a.printing(command, func(ctx context.Context, args []string) error {
		t, err := a.target(ctx)
		if err != nil {
			return err
		}
		return run(ctx, t, args)
	})
}

func (a *app) featureFlag(command *cobra.Command, help string) {
	command.Flags().StringVar(&a.feature, "feature", "", strings.Replace(help, "feature", "`NAME` of the feature", 1))
	complete(command, "feature", a.completeFeatures)
}

// forPeople makes a command refuse pawl's own agents.
func (a *app) forPeople(command *cobra.Command) *cobra.Command {
	command.PreRunE = func(command *cobra.Command, _ []string) error { return a.personOnly(command.CommandPath()) }
	return command
}

// many is the most arguments of a command whose last words are one text.
const many = 1 << 20

// takes checks the number of arguments, and shows how the command is used when it is wrong.
func takes(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; the usage is `%s`, as in\n%s", command.UseLine(),
				command.Example)
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q; the usage is `%s`", args[most], command.UseLine())
		}
		return nil
	}
}

// asGroup makes a command that only holds others refuse a name that is none of theirs.
func asGroup(command *cobra.Command) *cobra.Command {
	command.Args = cobra.NoArgs
	command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	return command
}
