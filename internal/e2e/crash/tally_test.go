package crash

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// What a recovery is timed from and to.
const (
	fromService = "service killed, to its next step"
	fromSleep   = "woken, to the next step"
	fromAgent   = "agent killed, to its successor"
)

// tally holds the figures of a chaos run.
type tally struct {
	blows                   []kind
	plans, sandboxed, tasks int
	breaches
	times map[string][]time.Duration
}

func count(blows []kind, k kind) int {
	return len(slices.DeleteFunc(slices.Clone(blows), func(blow kind) bool { return blow != k }))
}

func (t *tally) kills() int { return len(t.blows) - count(t.blows, aSleep) }

func (t *tally) add(b breaches, tasks int) {
	t.plans, t.tasks = t.plans+1, t.tasks+tasks
	t.merge(b)
}

func (b *breaches) merge(other breaches) {
	b.lostEdits = append(b.lostEdits, other.lostEdits...)
	b.doubleAgents = append(b.doubleAgents, other.doubleAgents...)
	b.doubleCommits = append(b.doubleCommits, other.doubleCommits...)
	b.relaunches = append(b.relaunches, other.relaunches...)
}

func (t *tally) recovered(from string, took ...time.Duration) {
	if t.times == nil {
		t.times = map[string][]time.Duration{}
	}
	t.times[from] = append(t.times[from], took...)
}

func summary(seed uint64, tallies []tally) string {
	var sum tally
	for _, t := range tallies {
		sum.blows, sum.plans, sum.tasks = append(sum.blows, t.blows...), sum.plans+t.plans, sum.tasks+t.tasks
		sum.sandboxed += t.sandboxed
		sum.merge(t.breaches)
		for from, times := range t.times {
			sum.recovered(from, times...)
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\nSeed %d: %d faults and %d sleeps; %d plans with %d tasks finished, %d of the plans in a sandbox\n",
		seed, sum.kills(), count(sum.blows, aSleep), sum.plans, sum.tasks, sum.sandboxed)
	row := func(name string, n int) { fmt.Fprintf(&text, "%-42s %4d\n", name, n) }
	for _, k := range []kind{theCLI, theService, aSupervisor, anAgent, aCheck, aGit, everything, aFullDisk, aDamage, anOddTree} {
		row("  "+string(k), count(sum.blows, k))
	}
	row("Lost edits", len(sum.lostEdits))
	row("Double agents", len(sum.doubleAgents))
	row("Double commits", len(sum.doubleCommits))
	row("Relaunches of living or finished agents", len(sum.relaunches))
	text.WriteString("Time to recover\n")
	for _, from := range []string{fromService, fromSleep, fromAgent} {
		if times := slices.Sorted(slices.Values(sum.times[from])); len(times) > 0 {
			fmt.Fprintf(&text, "  %-34s median %4.1f s, worst %4.1f s, of %d\n",
				from, times[len(times)/2].Seconds(), times[len(times)-1].Seconds(), len(times))
		}
	}
	return text.String()
}
