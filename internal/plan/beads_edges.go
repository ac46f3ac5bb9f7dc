package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// beadsWaitKinds are the kinds of edge that make an issue wait.
var beadsWaitKinds = wordSet("blocks blockedby dependson waitsfor conditionalblocks")

// link reads the records' edges. A tracker's database may name issues that its export lacks.
func (g *beadsGraph) link(tracked bool) error {
	// below also has what is not work, as a parent or as a child.
	below, waiters := map[int][]int{}, map[int][]int{}
	for i, b := range g.issues {
		work := b.isTask() || b.isGroup()
		for _, edge := range b.edges {
			waits := work && beadsWaitKinds[edge.kind]
			j, known := g.index[edge.target]
			if !known && waits && !b.closed() {
				if !tracked && !strings.HasPrefix(edge.target, "external:") {
					return g.fault(i, "unknown dependency: %s depends on %q; add that issue, or remove the edge", b.id,
						edge.target)
				}
				j, known = g.add(beadsIssue{id: edge.target, kind: "gate", status: "open"}), true
				g.index[edge.target] = j
			}
			if !known {
				continue
			}
			switch target := g.issues[j]; {
			case edge.kind == "parentchild":
				below[j] = append(below[j], i)
				if work && (target.isTask() || target.isGroup()) {
					g.parents[i], g.children[j] = append(g.parents[i], j), append(g.children[j], i)
				}
			case !waits:
			case edge.kind == "waitsfor" && target.Exists(): // the children of a stand-in cannot be seen
				waiters[j] = append(waiters[j], i)
			case target.status != "pinned" && (target.isTask() || target.isGroup() || target.isWait()):
				g.blockers[i] = append(g.blockers[i], j)
			}
		}
	}
	for i := range g.issues {
		// People also draw a blocks edge between a parent and its child, either way round, to say no more than that.
		g.blockers[i] = slices.DeleteFunc(g.blockers[i], func(j int) bool { return g.isUnder(i, j) || g.isUnder(j, i) })
	}
	for j := range g.issues {
		if len(waiters[j]) > 0 {
			g.waitForChildren(j, below[j], waiters[j])
		}
	}
	return nil
}

// add puts a stand-in in the graph, and returns its position.
func (g *beadsGraph) add(b beadsIssue) int {
	g.issues = append(g.issues, b)
	g.blockers, g.parents, g.children = append(g.blockers, nil), append(g.parents, nil), append(g.children, nil)
	return len(g.issues) - 1
}

// waitForChildren makes issues wait for a target's children, through a milestone that stands in for them, so that each
// needs one edge. Those that are under the target themselves wait only for the children that do not wait.
func (g *beadsGraph) waitForChildren(target int, children, waiters []int) {
	standIn := beadsIssue{id: g.issues[target].id, kind: "milestone", status: "open"}
	all, others := g.add(standIn), g.add(standIn)
	isChild, waiting := map[int]bool{}, map[int]bool{}
	for _, j := range children {
		isChild[j] = true
	}
	for _, i := range waiters {
		blocker, child := all, i
		for depth := 0; depth < beadsMaxDepth && !isChild[child] && len(g.parents[child]) > 0; depth++ {
			child = g.parents[child][0]
		}
		if isChild[child] {
			blocker, waiting[child] = others, true
		}
		if i != target && !g.isUnder(target, i) { // a parent ends after them anyway
			g.blockers[i] = append(g.blockers[i], blocker)
		}
	}
	for _, j := range children {
		if b := g.issues[j]; b.isTask() || b.isGroup() || b.kind == "gate" && b.isWait() {
			g.children[all] = append(g.children[all], j)
			if !waiting[j] {
				g.children[others] = append(g.children[others], j)
			}
		}
	}
}

// setAside says, by position, why an issue is not to be run now. What holds for a parent holds for all under it.
func (g *beadsGraph) setAside(now time.Time) ([]string, error) {
	why, failed := make([]string, len(g.issues)), make([]bool, len(g.issues))
	for i, b := range g.issues {
		failed[i] = b.hasFallback && b.failed()
	}
	var queue []int
	for i, b := range g.issues {
		if b.closed() || !b.isTask() && !b.isGroup() {
			continue
		}
		if text := b.text("deferuntil"); text != "" {
			until, ok := beadsTime(text)
			if !ok {
				return nil, g.fault(i, `"defer_until" is %.40q, but must be a time such as 2026-01-31T09:00:00Z`, text)
			}
			if until.After(now) {
				why[i] = "is deferred until " + text
			}
		}
		for _, edge := range b.edges {
			if edge.kind == "conditionalblocks" && !failed[g.index[edge.target]] {
				why[i] = fmt.Sprintf("is for the case that %.80s fails", edge.target)
			}
		}
		if why[i] != "" {
			queue = append(queue, i)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, j := range g.children[queue[0]] {
			if why[j] == "" {
				why[j], queue = why[queue[0]], append(queue, j)
			}
		}
	}
	return why, nil
}
