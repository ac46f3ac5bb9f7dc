package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/textutil"
)

// addBuiltIns adds cobra's help and completion commands, with examples like all the others.
func addBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	shells := map[string]string{
		"bash":       "  source <(pawl completion bash)",
		"zsh":        "  source <(pawl completion zsh)",
		"fish":       "  pawl completion fish | source",
		"powershell": "  pawl completion powershell | Out-String | Invoke-Expression",
	}
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Example = "  pawl help run"
		case "completion":
			asGroup(command).Short = "Print a shell's completion script, which knows feature and task ids"
			command.Example = shells["bash"]
			for _, shell := range command.Commands() {
				shell.Example = shells[shell.Name()]
			}
		}
	}
}

func complete(command *cobra.Command, flag string, with cobra.CompletionFunc) {
	err := command.RegisterFlagCompletionFunc(flag, with)
	if err != nil {
		panic(err) // the flag's name is misspelt
	}
}

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// completeFeatures and completeTasks read only the disk: a press of Tab must not start the service.
func (a *app) completeFeatures(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if here, err := a.locate(command.Context()); err == nil {
		for _, claim := range here.Claims {
			if strings.HasPrefix(claim.Name, typed) {
				names = append(names, claim.Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeTasks(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var ids []string
	if t, err := a.target(command.Context()); err == nil {
		tasks, _ := t.Tasks() // with no list there is nothing to offer
		for _, task := range tasks {
			if strings.HasPrefix(strings.ToLower(task.ID), strings.ToLower(typed)) {
				ids = append(ids, cobra.CompletionWithDesc(task.ID, textutil.Line(task.Title, 60)))
			}
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// completeFirstTask completes the first argument as a task, and leaves the text after it alone.
func (a *app) completeFirstTask(
	command *cobra.Command, args []string, typed string,
) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.completeTasks(command, args, typed)
}
