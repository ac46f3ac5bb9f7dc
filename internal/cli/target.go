package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/view"
)

// target is the feature that a command acts on.
type target struct {
	*app
	*client.Feature
}

func (a *app) target(ctx context.Context) (*target, error) {
	here, err := a.locate(ctx)
	if err != nil {
		return nil, err
	}
	f, err := here.Feature(a.feature)
	return &target{a, f}, err
}

// locate finds the repository of the current directory.
func (a *app) locate(ctx context.Context) (client.Repository, error) {
	err := a.open()
	if err != nil {
		return client.Repository{}, err
	}
	return a.client.Repository(ctx, a.repo(a.cwd))
}

// locateOrInit is locate, but offers a person who is outside a repository to make one.
func (a *app) locateOrInit(ctx context.Context) (client.Repository, error) {
	here, err := a.locate(ctx)
	if !errors.Is(err, git.ErrNoRepository) || !a.interactive() {
		return here, err
	}
	answer, interrupted := a.readLine(ctx, "pawl's result is a git branch, and "+a.cwd+" is in no repository. Run `git init` here? [y/N] ")
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(answer)) {
		return here, cmp.Or(interrupted, err)
	}
	err = a.repo(a.cwd).Do(ctx, "init", "--quiet")
	if err != nil {
		return here, err
	}
	return a.locate(ctx)
}

// readLine asks the person at the terminal for a line.
func (a *app) readLine(ctx context.Context, question string) (string, error) {
	fmt.Fprint(a.err, question)
	typed := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(a.in).ReadString('\n') // the end of the input is an empty answer
		typed <- strings.TrimSpace(answer)
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case answer := <-typed:
		return answer, nil
	}
}

// choose fills in what a bare `pawl run` means, and says so.
func (a *app) choose(ctx context.Context, here client.Repository, o *runOptions) error {
	if a.feature != "" { // unlike --name, it cannot start a new one
		if _, err := here.Feature(a.feature); err != nil {
			return err
		}
	}
	choice, err := here.Choose(ctx, o.Name, o.resumeOnly)
	switch claim := choice.Feature; {
	case err != nil:
	case claim != nil:
		o.Name, o.Plans = claim.Name, claim.Plans
		if disk.Exists(claim.Repo) {
			o.Repo = claim.Repo
		}
		a.tell("Continuing the feature %s.", claim.Name)
	default:
		o.Plans = choice.Plans
		a.tell("Taking the most recent plan with open tasks: %s", a.shortPaths(choice.Plans))
	}
	return err
}

// shortPaths writes paths as the arguments of a command.
func (a *app) shortPaths(paths []string) string {
	words := make([]string, len(paths))
	for i, path := range paths {
		words[i] = view.Quote(a.short(path))
	}
	return strings.Join(words, " ")
}

// short writes a path from the current directory, if it is not far from there.
func (a *app) short(path string) string {
	relative, err := filepath.Rel(disk.Real(a.cwd), disk.Real(path))
	if err != nil || len(relative) >= len(path) || strings.HasPrefix(relative, "../../../") {
		return path
	}
	if strings.HasPrefix(relative, "-") { // a command would take it for a flag
		return "./" + relative
	}
	return relative
}
