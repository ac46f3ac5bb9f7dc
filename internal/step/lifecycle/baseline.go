package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
)

// baseline runs the detected checks on the base, once for each set of them.
func baseline(ctx context.Context, f *workspace.Feature, in Request, start beginning) error {
	detected := slices.DeleteFunc(f.Spec.Checks.All(), func(c check.Check) bool { return !c.Detected })
	digest := textutil.Digest(start.Base, workspace.Commands(detected))
	if len(detected) == 0 {
		f.Spec.Baseline, f.Spec.BaselineOf = nil, ""
		return nil
	}
	if digest != f.Spec.BaselineOf {
		name := store.LandTree
		if in.Reload {
			name = "base" // the other may be in use
		}
		tree, err := f.Tree(ctx, name)
		if err != nil {
			return err
		}
		defer tree.Release()
		key := []string{".open", strconv.Itoa(in.Round)}
		f.Tell(f.Key(key...)+"/start", "check.started", "",
			"Running the detected checks on the base: "+workspace.Commands(detected))
		detected = slices.DeleteFunc(detected, func(c check.Check) bool { return strings.Contains(c.Run, "{files}") })
		results, err := f.Try(ctx, tree, workspace.Trial{Key: key, Actor: workspace.Actor{Role: store.Implement}, Commit: start.Commit,
			Checks: detected, Occasion: store.OnBase})
		if halt := (*workspace.Halt)(nil); errors.As(err, &halt) {
			return refusal{halt}
		} else if err != nil {
			return err
		}
		f.Spec.Baseline, f.Spec.BaselineOf = slices.DeleteFunc(results,
			func(r check.Result) bool { return r.Passed }), digest
		for i := range f.Spec.Baseline {
			f.Spec.Baseline[i].Excerpt = textutil.Cut(f.Spec.Baseline[i].Excerpt, 16_000)
		}
	}
	if len(f.Spec.Baseline) == 0 || f.Spec.Settings.AllowRed {
		return nil
	}
	var text strings.Builder
	text.WriteString("the checks are red before any change, so no task could pass them. Fix them, name others with " +
		"--check, or count only new failures with --allow-red.\n")
	for _, red := range f.Spec.Baseline {
		excerpt := red.Excerpt[max(0, len(red.Excerpt)-3000):]
		fmt.Fprintf(&text, "\n%s\n%s\n", workspace.Failure(&red), strings.TrimSpace(strings.ToValidUTF8(excerpt, "")))
	}
	return refusal{errors.New(f.Mask(text.String()))}
}

// withQuickTests makes task checks of the detected phase checks that were quick on the base.
func withQuickTests(set check.Set, journal *store.Journal) check.Set {
	quick := map[string]bool{}
	for _, checked := range journal.Feature().Lifetime.BaseChecks {
		for _, result := range checked.Results {
			quick[result.Check.String()] = result.Elapsed < check.QuickSuite
		}
	}
	moved := check.Set{Task: slices.Clone(set.Task), Final: set.Final}
	for _, c := range set.Phase {
		if c.Detected && quick[c.String()] {
			moved.Task = append(moved.Task, c)
		} else {
			moved.Phase = append(moved.Phase, c)
		}
	}
	return moved
}
