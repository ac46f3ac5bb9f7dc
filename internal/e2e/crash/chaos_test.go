package crash

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/google/renameio/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

var (
	seed    = flag.Uint64("seed", 1, "the seed of the order and the timing of TestChaos's kills")
	kills   = flag.Int("kills", 14, "how many faults TestChaos makes at least")
	keep    = flag.String("keep", "", "a folder to which TestChaos copies each plan that fails")
	stalled = flag.Duration("stalled", testutil.Patience, "how long TestChaos lets a feature make no progress")
	lanes   = flag.Int("lanes", 2, "how many plans TestChaos runs at once")
)

// chaosAgent edits a file of its own and one that it shares, in steps. Some agents hand off, some are red at first,
// some commit by themselves, and some ignore a polite request to stop. It keeps both sides of a conflict.
const chaosAgent = `number=${task#T}
[ $((number % 4)) != 0 ] || trap '' TERM
rm -f "$task.red"
shared=shared$((number % 5)).txt
if grep -qs '^<<<<<<<' "$shared"; then
	trace conflict
	grep -v '^[<=>]\{7\}' "$shared" > "$task.new" && mv "$task.new" "$shared" || { rm -f "$task.new"; exit 1; }
fi
if [ -e "odd-$task" ]; then chmod -R u+rwx "odd-$task"; rm -rf "odd-$task"; fi
[ -f README ] || { rm -f README; echo A project. > README; }
for _ in 1 2 3; do add "$task.txt"; sleep 0.1; done
add "$shared"
if mv "$OUT/odd" "$OUT/odd-$task" 2>/dev/null; then
	trace odd; trace more
	mkdir "odd-$task"; (cd "odd-$task" && . "$OUT/odd-$task")
fi
case $((number % 6))/$n in
2/1) finish handoff ;;
3/1) touch "$task.red"; trace more ;;
5/*) git add -A && git commit --quiet --message "The agent's own" ;;
esac
finish done`

// oddTrees are what an agent may leave, from within a new folder.
var oddTrees = []string{
	`ln -s a b; ln -s b a; ln -s nowhere c; ln -s .. up`,
	`mkfifo pipe; touch file`,
	`rm ../README; mkfifo ../README`,
	`rm ../README; ln -s . ../README`,
	`echo x > secret; mkdir shut; echo x > shut/x; chmod 0 secret shut`,
	`mkdir -p a/b; echo x > a/b/x; chmod -R a-w a`,
	`git init -q . && echo x > x`,
	`git init -q . && echo x > x && git add x && git -c user.name=A -c user.email=a@example.com commit -qm x`,
	`touch -- -rf ':(top)*' "$(printf 'a\nb')" "$(printf '\377')" ' ' '"'`,
	`mkdir .GIT; touch .GIT/x 'git~1'`,
	`true > "$(git rev-parse --git-path index)"`,
	`touch "$(git rev-parse --git-path index.lock)"`,
	`rm ../.git`,
}

const chaosCheck = `sleep 0.2; ! ls ./*.red 2>/dev/null`

const (
	chaosTeams = 4
	// strikes is how often one task's jobs are killed. A third time would rightly block it as stuck.
	strikes = 2
	// nap outlasts the timeouts of heartbeats and of workflow tasks.
	nap = 3500 * time.Millisecond
)

// TestChaos kills pawl's processes at random while it runs plans, with no help but a new `pawl run`. The seed fixes
// the kinds and the pauses; what a process is doing at that instant is up to the machine.
func TestChaos(t *testing.T) {
	needProc(t)
	t.Parallel()
	tallies := make([]tally, *lanes)
	t.Cleanup(func() { t.Log(summary(*seed, tallies)) })
	for i := range *lanes {
		shape := []string{"in order", "graph"}[i%2]
		t.Run(shape, func(t *testing.T) {
			t.Parallel()
			c := chaos{dice: rand.New(rand.NewPCG(*seed, uint64(i))), tally: &tallies[i], quota: (*kills + *lanes - 1) / *lanes}
			for c.tally.kills() < c.quota && !t.Failed() {
				t.Run("plan", func(t *testing.T) { c.play(t, shape == "graph") })
			}
		})
	}
}

// chaos plays one plan after another until it has made its kills.
type chaos struct {
	dice  *rand.Rand
	tally *tally
	quota int
	// deck holds the kinds to come. It is dealt out whole, so that even a short run has each.
	deck []kind

	*world
	budget float64
	cli    chan int
	done   bool
	struck map[string]int
	// fillable says that the home has a disk of its own. spoilt counts the runs that may yet end over a full disk or damage.
	fillable bool
	spoilt   int
	// damaged says that steps may have been lost, and so done again.
	damaged bool
	// odd counts the odd trees that agents have left, and offered says that the next waits for one.
	odd     int
	offered bool
	// awaited are the recoveries that have not been seen yet.
	awaited []recovery
}

type recovery struct {
	from  string
	since time.Time
	seen  func() bool
}

func (c *chaos) play(t *testing.T, graph bool) {
	c.world, c.done, c.struck, c.awaited, c.budget = newWorld(t, chaosAgent), false, map[string]int{}, nil, 100
	require.NoError(t, os.WriteFile(filepath.Join(c.Out, "check.sh"), []byte(chaosCheck), 0o644))
	if c.tally.plans%2 == 1 {
		c.Env = append(c.Env, "PAWL_RESTLESS=1") // so that kills also meet a continue-as-new
	}
	c.fillable, c.spoilt, c.damaged, c.odd, c.offered = c.quota > len(firstDeck) && c.ownDisk(), 0, false, 0, false
	turn := c.tally.plans
	if graph {
		turn++
	}
	if backend := []string{"", sandbox.Bubblewrap, sandbox.Landlock}[turn%3]; backend != "" && testutil.HasBackend(t, backend) {
		c.Confine(backend, sandbox.Files)
		c.tally.sandboxed++
	}
	size := min(c.quota, 12)
	if graph {
		c.graph(c.stories(2 * size)...)
		c.commitPlan()
		c.budget = price * float64(size)
	} else {
		c.checklist((size+1)/2, size/2)
	}
	t.Cleanup(func() {
		c.signalAll(c.processes(), syscall.SIGCONT)
		if t.Failed() {
			log := c.Read("pawl.log")
			t.Logf("pawl printed last:\n%s\n%s\n%s", log[max(0, len(log)-1000):], c.Try("status").Stdout, c.Try("events").Stdout)
			if *keep != "" {
				c.signal(c.Service().PID, syscall.SIGQUIT) // for its goroutines
				time.Sleep(time.Second)
				t.Log(exec.Command("cp", "-a", c.Root, filepath.Join(*keep, fmt.Sprint("chaos-", time.Now().UnixNano()))).Run())
			}
		}
	})
	c.restart()
	for !c.done && c.tally.kills() < c.quota {
		c.idle(time.Duration(c.dice.IntN(700)) * time.Millisecond)
		c.strike()
		if c.dice.IntN(5) > 0 { // else the next blow falls in the middle of the recovery
			c.watch("the service works again", func() bool {
				return !slices.ContainsFunc(c.awaited, func(r recovery) bool { return r.from != fromAgent })
			})
		}
	}
	c.watch("the feature is done", func() bool { return false })
	for _, m := range c.trace().all("conflict") { // reservations are lost with the database
		before := launch{m.task, m.iteration - 1}
		c.excused[before] = c.excused[before] || c.damaged
	}
	c.tally.add(c.breaches(), len(c.tasks))
	if c.damaged { // events and costs may then be repeated or missing
		assert.Zero(t, c.breaches(), "trace:\n%s", c.Read("trace"))
		assert.ElementsMatch(t, c.tasks, c.Landed())
	} else {
		c.kept()
	}
}

// stories returns a random graph, in which every fifth task reserves the same file.
func (c *chaos) stories(count int) []story {
	stories := make([]story, count)
	for i := range stories {
		id := fmt.Sprint("T", i+1)
		stories[i] = story{ID: id, Files: []string{id + ".txt", fmt.Sprintf("shared%d.txt", (i+1)%5)}}
		if i >= chaosTeams && c.dice.IntN(2) == 0 {
			stories[i].DependsOn = []string{stories[c.dice.IntN(i)].ID}
		}
	}
	return stories
}

func (c *chaos) restart() {
	c.cli = background(c.Start(testutil.RunArgs(c.plan, "--check", `sh "$OUT/check.sh"`, "--attempts", "5",
		"--teams", fmt.Sprint(chaosTeams), "--budget", fmt.Sprint(c.budget))...))
}

// tend notes recoveries, and does what a user would when `pawl run` has ended.
func (c *chaos) tend() {
	c.awaited = slices.DeleteFunc(c.awaited, func(r recovery) bool {
		seen := r.seen()
		if seen {
			c.tally.recovered(r.from, time.Since(r.since))
		}
		return seen
	})
	if len(c.cli) == 0 {
		return
	}
	code := <-c.cli
	if c.done = code == 0; c.done {
		return
	}
	if code != -1 && code != 3 && c.spoilt > 0 { // it names `pawl run`, which must work
		c.spoilt--
	} else if code != -1 {
		status := c.Status()
		require.Equal(c.T, workflows.ForBudget, status.Reason, "pawl run exited %d: %s", code, status.Detail)
		assert.GreaterOrEqual(c.T, status.CostUSD, c.budget)
		assert.Less(c.T, status.CostUSD, c.budget+chaosTeams*price, "only agents at work may pass the budget")
		c.budget = 100
	}
	c.restart()
}

// watch tends the run until a condition holds or the feature is done.
func (c *chaos) watch(what string, condition func() bool) {
	size, moved := c.recorded(), time.Now()
	for c.tend(); !c.done && !condition(); c.tend() {
		if now := c.recorded(); now != size {
			size, moved = now, time.Now()
		}
		require.Less(c.T, time.Since(moved), *stalled, "gave up waiting until %s", what)
		time.Sleep(10 * time.Millisecond)
	}
}

func (c *chaos) idle(d time.Duration) {
	began := time.Now()
	c.watch("a pause has ended", func() bool { return time.Since(began) >= d })
}

var firstDeck = []kind{theCLI, theService, aSupervisor, anAgent, aCheck, aGit, everything, aSleep}

// strike deals the next kind, and waits for a process of that kind to hit.
func (c *chaos) strike() {
	if len(c.deck) == 0 {
		c.deck = slices.Clone(firstDeck)
		if c.tally.kills() > 0 {
			c.deck = append(c.deck, theService, aSupervisor, aGit, aDamage, anOddTree, anOddTree, anOddTree)
		}
		if c.fillable {
			c.deck = append(c.deck, aFullDisk)
		}
		c.dice.Shuffle(len(c.deck), func(i, j int) { c.deck[i], c.deck[j] = c.deck[j], c.deck[i] })
	}
	k, pick := c.deck[0], c.dice.Int()
	c.watch("there is a process to hit: "+string(k), func() bool {
		if !c.hit(k, pick) {
			return false
		}
		c.deck = c.deck[1:]
		c.tally.blows = append(c.tally.blows, k)
		return true
	})
}

func (c *chaos) hit(k kind, pick int) bool {
	var victims []process
	switch k {
	case anOddTree:
		return c.leaveOddTree(pick)
	case aFullDisk:
		return c.fillAWhile()
	case aDamage:
		if len(c.damageable(pick%len(damages))) == 0 {
			return false
		}
	}
	if k == everything || k == aSleep || k == aDamage {
		victims = c.freezeAll()
	} else if found := slices.DeleteFunc(c.processes(), func(p process) bool { return p.kind != k }); len(found) > 0 {
		if p := found[pick%len(found)]; c.freeze(p.pid) {
			victims = []process{p}
		}
	}
	jobs := jobsOf(victims)
	// A process that has forked and not yet run its program still looks like its parent.
	changed := len(victims) == 1 && kindOf(victims[0].pid) != victims[0].kind
	if len(victims) == 0 || changed || k == aSupervisor && len(jobs) == 0 && pick%4 > 0 ||
		k != aSleep && slices.ContainsFunc(jobs, func(j job) bool { return c.struck[j.task] >= strikes }) {
		c.signalAll(victims, syscall.SIGCONT)
		return false
	}
	if k == aSleep {
		time.Sleep(nap)
		c.awaitService(fromSleep)
		c.signalAll(victims, syscall.SIGCONT)
		return true
	}
	if k == theService || k == everything || k == aDamage {
		c.awaitService(fromService)
	}
	for _, j := range jobs {
		c.struck[j.task]++
		// An agent outlives the death of its own git, so that excuses nothing.
		if j.agent && k != aGit {
			c.excused[j.launch] = true
			c.awaited = append(c.awaited, recovery{fromAgent, time.Now(), func() bool {
				return len(c.trace().of("launch", launch{j.task, j.iteration + 1})) > 0
			}})
		}
	}
	c.T.Logf("%s kill %s %v", time.Now().Format("15:04:05.000"), k, jobs)
	c.signalAll(victims, syscall.SIGKILL)
	if k == aDamage {
		c.powerCut()
		c.T.Log("damage", damages[pick%len(damages)].files)
		c.spoilt, c.damaged = 1, true
		return c.damage(pick % len(damages))
	}
	return true
}

// leaveOddTree has the next agent to finish leave one, and reports whether one has.
func (c *chaos) leaveOddTree(pick int) bool {
	if taken := len(c.trace().all("odd")); taken > c.odd {
		c.odd, c.offered = taken, false
		return true
	}
	if !c.offered {
		c.offered = true
		c.T.Log("odd tree:", oddTrees[pick%len(oddTrees)])
		require.NoError(c.T, renameio.WriteFile(filepath.Join(c.Out, "odd"), []byte(oddTrees[pick%len(oddTrees)]), 0o644))
	}
	return false
}

// fillAWhile fills the disk for up to 4 s. The agents of that time may fail to write, and so have successors.
func (c *chaos) fillAWhile() bool {
	atWork := jobsOf(c.processes())
	before := len(c.trace())
	c.T.Logf("%s full disk %v", time.Now().Format("15:04:05.000"), atWork)
	makeRoom := c.fillDisk()
	time.Sleep(time.Duration(c.dice.IntN(4000)) * time.Millisecond)
	makeRoom()
	for _, j := range slices.Concat(atWork, jobsOf(c.processes())) {
		c.excused[j.launch] = c.excused[j.launch] || j.agent
	}
	for _, m := range c.trace()[before:] {
		c.excused[m.launch] = true
	}
	c.spoilt, c.damaged = 2, true
	return true
}

// awaitService times how long it is until the service, which is frozen now, records a step of the feature again.
// A recovery that this blow cuts short is not timed.
func (c *chaos) awaitService(from string) {
	size := c.recorded()
	c.awaited = slices.DeleteFunc(c.awaited, func(r recovery) bool { return r.from != fromAgent })
	c.awaited = append(c.awaited, recovery{from, time.Now(), func() bool { return c.recorded() > size }})
}
