package view

import (
	"fmt"
	"math"
	"slices"

	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/workflows"
)

// The graph's measures, in pixels. It grows only downwards, so that a plan of any size keeps its text readable.
const (
	nodeWidth, nodeHeight = 176, 42
	gapX, gapY            = 26, 36
	// tightY is the gap between the rows of tasks that run side by side.
	tightY    = 8
	bandTitle = 34
	bandFoot  = 14
	bandGap   = 16
)

// graph is the plan from top to bottom: a band per phase, and in it each task below those that it waits for.
type graph struct {
	Width, Height int
	// Class says which screens it is for, and perRow how many tasks fit on them.
	Class         string
	perRow        int
	Bands, Frames []box
	// Arrows are those of the plan's order. An arrow for a named dependency belongs to its Node.
	Arrows []string
	// Nodes are last first, so that a node's arrows pass under the nodes above it.
	Nodes []node
}

type box struct {
	X, Y, W, H int
	Label      string
}

type node struct {
	box
	ID, State, Mark, Tip, Link string
	Arrows                     []string
}

// Graphs lays the plan out for a wide screen, and for a narrow one.
func (p *Page) Graphs() []graph { return []graph{p.graph("wide", 5), p.graph("narrow", 2)} }

func (p *Page) graph(class string, perRow int) graph {
	g := graph{Class: class, perRow: perRow, Width: perRow*(nodeWidth+gapX) + 30}
	for i, phase := range p.shownPhases() {
		if i > 0 {
			g.Arrows = append(g.Arrows, fmt.Sprintf("M%d %dv%d", g.Width/2, g.Height, bandGap))
			g.Height += bandGap
		}
		g.addPhase(phase, p.records, p.link)
	}
	slices.Reverse(g.Nodes)
	return g
}

// ordered returns a phase's tasks as the plan has them, and extra tasks after them, one at a time.
func ordered(tasks []workflows.TaskStatus, records *evidence.Records) (planned []plan.Task, source []int) {
	for i := range tasks {
		source = append(source, i)
	}
	at := func(i int) plan.Task {
		if task := records.Planned(tasks[i].ID); task != nil {
			return *task
		}
		return plan.Task{ID: tasks[i].ID, Stage: math.MaxInt32 + i}
	}
	slices.SortStableFunc(source, func(a, b int) int { return at(a).Stage - at(b).Stage })
	for _, i := range source {
		planned = append(planned, at(i))
	}
	return planned, source
}

func (g *graph) addPhase(p phase, records *evidence.Records, link func(task string) string) {
	planned, source := ordered(p.tasks, records)
	all := waves(planned)
	boxes, ports, bottom := g.place(all, len(planned), g.Height+bandTitle)
	g.Bands = append(g.Bands, box{Y: g.Height, W: g.Width, H: bottom + bandFoot - g.Height,
		Label: cut(p.name, 20*g.perRow) + "  ·  " + p.fraction()})
	g.Height = bottom + bandFoot

	index, awaited := map[string]int{}, make([]bool, len(planned))
	for i, task := range planned {
		index[task.ID] = i
	}
	waits := make([]bool, len(planned))
	for _, wave := range all {
		for _, i := range wave {
			t, task := p.tasks[source[i]], planned[i]
			n := node{box: boxes[i], Link: link(t.ID), ID: fit(t.ID, 18), State: Line(string(t.State)),
				Mark: mark(t.State)}
			n.Label = fit(t.Title, 23)
			n.Tip = join("\n", fit(t.ID+" "+t.Title, 300), n.State,
				when(len(task.DependsOn) > 0, "after "+listed(task.DependsOn, listLimit)))
			for _, id := range task.DependsOn {
				if from, ok := index[id]; ok {
					same := planned[from].Stage == task.Stage
					awaited[from], waits[i] = awaited[from] || same, waits[i] || same
					n.Arrows = append(n.Arrows, arrow(boxes[from], boxes[i])...)
				}
			}
			g.Nodes = append(g.Nodes, n)
		}
	}
	g.joinStages(planned, ports, awaited, waits)
}

// place gives each task its box. A run of lone tasks snakes along the rows, and a wave too wide for a row gets a
// frame, which is then the port for the arrows of the plan's order.
func (g *graph) place(all [][]int, n, y int) (boxes, ports []box, bottom int) {
	boxes, ports = make([]box, n), make([]box, n)
	perRow := g.perRow
	for len(all) > 0 {
		block, chain := slices.Clone(all[0]), len(all[0]) == 1
		for all = all[1:]; chain && len(all) > 0 && len(all[0]) == 1; all = all[1:] {
			block = append(block, all[0][0])
		}
		across, framed, pitch := min(len(block), perRow), !chain && len(block) > perRow, nodeHeight+gapY/2
		left, top := (g.Width-across*(nodeWidth+gapX)+gapX)/2, y
		if framed {
			y, pitch = y+24, nodeHeight+tightY
		}
		for k, i := range block {
			row, column := k/perRow, k%perRow
			if chain && row%2 == 1 {
				column = perRow - 1 - column
			}
			boxes[i] = box{X: left + column*(nodeWidth+gapX), Y: y + row*pitch, W: nodeWidth, H: nodeHeight}
			ports[i], bottom = boxes[i], boxes[i].Y+nodeHeight
		}
		if framed {
			bottom += 10
			frame := box{X: left - 10, Y: top, W: g.Width - 2*left + 20, H: bottom - top,
				Label: fmt.Sprintf("%d side by side", len(block))}
			g.Frames = append(g.Frames, frame)
			for _, i := range block {
				ports[i] = frame
			}
		}
		y = bottom + gapY
	}
	return boxes, ports, bottom
}

// joinStages draws the wait of each stage for the one before: from the tasks that nothing in it awaits to those that
// wait for nothing in theirs.
func (g *graph) joinStages(planned []plan.Task, ports []box, awaited, waits []bool) {
	var ends []box
	for from := 0; from < len(planned); {
		var starts, nextEnds []box
		to := from
		for ; to < len(planned) && planned[to].Stage == planned[from].Stage; to++ {
			if !waits[to] && !slices.Contains(starts, ports[to]) {
				starts = append(starts, ports[to])
			}
			if !awaited[to] && !slices.Contains(nextEnds, ports[to]) {
				nextEnds = append(nextEnds, ports[to])
			}
		}
		if len(ends) > 1 && len(starts) > 1 {
			// Two wide stages meet in a point, which saves an arrow for every pair.
			point := box{X: g.Width / 2, Y: starts[0].Y - gapY/2}
			for _, end := range ends {
				g.Arrows = append(g.Arrows, arrow(end, point)...)
			}
			ends = []box{point}
		}
		for _, end := range ends {
			for _, start := range starts {
				g.Arrows = append(g.Arrows, arrow(end, start)...)
			}
		}
		from, ends = to, nextEnds
	}
}

// arrow returns the path between two boxes. There is none past a neighbour in a row, whose own arrows imply it.
func arrow(from, to box) []string {
	switch apart := to.X - from.X; {
	case to.Y > from.Y:
		x1, y1, x2 := from.X+from.W/2, from.Y+from.H, to.X+to.W/2
		bend := (y1 + to.Y) / 2
		return []string{fmt.Sprintf("M%d %dC%d %d %d %d %d %dv6", x1, y1, x1, bend, x2, bend-6, x2, to.Y-6)}
	case to.Y == from.Y && apart == nodeWidth+gapX:
		return []string{fmt.Sprintf("M%d %dh%d", from.X+from.W, from.Y+from.H/2, gapX)}
	case to.Y == from.Y && apart == -nodeWidth-gapX:
		return []string{fmt.Sprintf("M%d %dh-%d", from.X, from.Y+from.H/2, gapX)}
	}
	return nil
}
