package cli

import (
	"context"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/service"
	"github.com/pawl/pawl/internal/web"
)

func (a *app) webCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:   "web",
		Short: "See the work and decide on it, on a live page in your browser",
		Long: `Print a link that logs in to pawl's page and shows the feature, or those of all repositories where there
is none. It works for an hour, or until the service stops. In a terminal on a desktop, open it too.`,
		Example: "  pawl web\n  pawl web --all",
	}
	a.featureFlag(command, "the feature to show (default: the most recent)")
	command.Flags().BoolVar(&all, "all", false, "show the features of every repository")
	return a.forPeople(a.inHome(command, func(ctx context.Context) error {
		if all && a.feature != "" {
			return client.Invalidf("--all and --feature ask for different views; use one of them")
		}
		here, t, err := a.targetIfAny(ctx)
		if err != nil {
			return err
		}
		err = service.Lend(ctx, a.home, service.Shell{Key: here.Key(), Env: a.env})
		if err != nil {
			return err
		}
		path := "/"
		if t != nil && !all {
			path = web.FeaturePath(t.Claim.Ref)
		}
		return a.showLink(func(use service.Use) (string, error) { return service.PageURL(a.home, path, use) })
	}))
}

// targetIfAny is for a command that does without a repository and a feature, unless one is named.
func (a *app) targetIfAny(ctx context.Context) (client.Repository, *target, error) {
	here, err := a.locate(ctx)
	if a.feature == "" && len(here.Claims) == 0 {
		return here, nil, nil
	}
	if err != nil {
		return here, nil, err
	}
	f, err := here.Feature(a.feature)
	return here, &target{a, f}, err
}

// loginLink is what `pawl web --json` and `pawl service ui --json` print.
type loginLink struct {
	URL string `json:"url"`
}

// showLink prints a link, and opens another to the same place if there is a desktop.
func (a *app) showLink(link func(service.Use) (string, error)) error {
	url, err := link(service.ToPrint)
	if err != nil {
		return err
	}
	opener, desktop := "xdg-open", a.getenv("DISPLAY") != "" || a.getenv("WAYLAND_DISPLAY") != ""
	if runtime.GOOS == "darwin" {
		opener, desktop = "open", true
	}
	if desktop && a.interactive() {
		once, err := link(service.ToOpen)
		if err == nil {
			err = exec.Command(opener, once).Start()
		}
		if err != nil {
			a.tell("No browser could be opened (%v). Follow this link:", err)
		}
	}
	return result(a, loginLink{url}, line("%s", url))
}
