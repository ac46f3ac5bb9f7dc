package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/shell"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/service"
	"github.com/pawl/pawl/internal/view"
	"github.com/pawl/pawl/internal/web"
)

func (a *app) serviceCommand() *cobra.Command {
	command := asGroup(&cobra.Command{
		Use:     "service",
		Short:   "Manage the background service: Temporal, its Web UI and pawl's worker",
		Long:    "Manage the background service. Commands that need it start it by themselves.",
		Example: "  pawl service status\n  pawl service ui",
	})
	command.AddCommand(a.serviceStart(), a.serviceStop(), a.serviceStatus(), a.serviceRun(), a.serviceInstall(),
		a.serviceEnv(), a.serviceUI())
	return command
}

// inHome finishes a command that needs PAWL_HOME and no repository.
func (a *app) inHome(command *cobra.Command, run func(context.Context) error) *cobra.Command {
	return a.printing(command, func(ctx context.Context, _ []string) error {
		err := a.open()
		if err != nil {
			return err
		}
		return run(ctx)
	})
}

func (a *app) showService(info service.Info) error {
	return result(a, info, func(w io.Writer) {
		if !info.Running {
			fmt.Fprintln(w, "The service is not running. Any command that needs it starts it.")
			return
		}
		var s sheet
		s.add("Service", fmt.Sprintf("running, pid %d, version %s", info.PID, info.Version))
		s.add("Temporal", info.Address+", namespace "+info.Namespace)
		if info.UI != "" {
			s.add("Web UI", info.UI+"  (`pawl service ui` logs you in)")
		}
		s.add("Host", info.Host)
		s.add("Log", info.Log)
		fmt.Fprint(w, s.String())
	})
}

func (a *app) serviceStart() *cobra.Command {
	return a.inHome(&cobra.Command{
		Use: "start", Short: "Start the service, unless it is running", Example: "  pawl service start",
	}, func(ctx context.Context) error {
		info, err := service.Ensure(ctx, a.home)
		if err != nil {
			return err
		}
		return a.showService(info)
	})
}

func (a *app) serviceStop() *cobra.Command {
	return a.inHome(&cobra.Command{
		Use: "stop", Short: "Stop the service; features go on at its next start", Example: "  pawl service stop",
	}, func(ctx context.Context) error {
		text := "The service was not running."
		if service.Status(a.home).Running {
			text = "The service has stopped. Open features go on at its next start."
		}
		err := client.MarkStop(a.home)
		if err != nil {
			a.tell("A `pawl run` that is following a feature may start the service again: %v", err)
		}
		err = service.Stop(ctx, a.home)
		if err != nil {
			return err
		}
		return result(a, service.Info{}, line("%s", text))
	})
}

func (a *app) serviceStatus() *cobra.Command {
	var health bool
	command := &cobra.Command{
		Use:     "status",
		Short:   "Say whether and where the service runs, without starting it",
		Example: "  pawl service status --json\n  pawl service status --health",
	}
	command.Flags().BoolVar(&health, "health", false, "exit 1 unless the service runs and can reach Temporal")
	return a.inHome(command, func(ctx context.Context) error {
		err := a.showService(service.Status(a.home))
		if err != nil || !health {
			return err
		}
		return service.Health(ctx, a.home)
	})
}

func (a *app) serviceRun() *cobra.Command {
	return &cobra.Command{
		Use:     "run",
		Short:   "Run the service in the foreground",
		Long:    "Run the service in the foreground. With PAWL_TEMPORAL_ADDRESS it is only a worker for that cluster.",
		Example: "  pawl service run\n  PAWL_TEMPORAL_ADDRESS=temporal.internal:7233 pawl service run",
		Args:    takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			err := a.open()
			if err != nil {
				return err
			}
			return service.Run(command.Context(), a.home, a.embed, service.Views{Describe: view.Describe, Page: web.New})
		},
	}
}

// installed is what `pawl service install --json` prints.
type installed struct {
	Path     string `json:"path"`
	Activate string `json:"activate"`
}

func (a *app) serviceInstall() *cobra.Command {
	return a.inHome(&cobra.Command{
		Use: "install", Short: "Write a systemd or launchd user unit for the service",
		Example: "  pawl service install",
	}, func(context.Context) error {
		path, err := service.Install(a.home)
		if err != nil {
			return err
		}
		unit := installed{Path: path, Activate: service.Activation()}
		return result(a, unit, line("Wrote %s. To start it now and at each login:\n  %s", unit.Path, unit.Activate))
	})
}

func (a *app) serviceEnv() *cobra.Command {
	return a.forPeople(a.inHome(&cobra.Command{
		Use:   "env",
		Short: "Print the shell lines that let `temporal` and `tctl` in",
		Long: "Print the shell lines that let `temporal` and `tctl` in until the service stops.\n" +
			"Whoever has them can run commands as you.",
		Example: "  eval \"$(pawl service env)\" && temporal workflow list",
	}, func(context.Context) error {
		exports, err := service.Exports(a.home)
		if err != nil {
			return err
		}
		words, err := shell.Fields(strings.ReplaceAll(exports, "\n", " "), func(string) string { return "" })
		if err != nil {
			return err
		}
		variables := map[string]string{}
		for _, word := range words {
			if name, value, ok := strings.Cut(word, "="); ok {
				variables[name] = value
			}
		}
		return result(a, variables, func(w io.Writer) { fmt.Fprint(w, exports) })
	}))
}

func (a *app) serviceUI() *cobra.Command {
	command := &cobra.Command{
		Use:   "ui",
		Short: "Open the Temporal Web UI on the feature",
		Long: `Print a link that logs in to the Temporal Web UI and shows the feature, or all workflows where
there is none. It works for an hour, or until the service stops. In a terminal on a desktop, open it too.`,
		Example: "  pawl service ui\n  pawl service ui --feature auth",
	}
	a.featureFlag(command, "the feature to show (default: the most recent)")
	return a.forPeople(a.inHome(command, func(ctx context.Context) error {
		_, t, err := a.targetIfAny(ctx)
		if err != nil {
			return err
		}
		workflowID := ""
		if t != nil {
			workflowID = t.Claim.WorkflowID
		}
		return a.showLink(func(use service.Use) (string, error) { return service.UIURL(a.home, workflowID, use) })
	}))
}
