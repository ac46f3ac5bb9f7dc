package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// Mermaid draws the plan as a flowchart: a box per phase, and an arrow to each task from those that it waits for.
func Mermaid(p *Plan) string {
	var b strings.Builder
	b.WriteString("flowchart TD\n")
	index := make(map[string]int, len(p.Tasks))
	var stages [][]int
	for i, t := range p.Tasks {
		index[t.ID] = i
		opens := i == 0 || t.Phase != p.Tasks[i-1].Phase
		if opens {
			fmt.Fprintf(&b, "  subgraph p%d[\"%s\"]\n", t.Phase, mermaidText(p.Phases[t.Phase].Name))
		}
		if opens || t.Stage != p.Tasks[i-1].Stage {
			stages = append(stages, nil)
		}
		stages[len(stages)-1] = append(stages[len(stages)-1], i)
		fmt.Fprintf(&b, "    t%d[\"%s\"]%s\n", i, mermaidText(t.ID+": "+t.Title), mermaidClass(t))
		if i+1 == len(p.Tasks) || p.Tasks[i+1].Phase != t.Phase {
			b.WriteString("  end\n")
		}
	}
	drawn := map[[2]int]bool{}
	arrow := func(from, to int) {
		if !drawn[[2]int{from, to}] {
			drawn[[2]int{from, to}] = true
			fmt.Fprintf(&b, "  t%d --> t%d\n", from, to)
		}
	}
	for n := 1; n < len(stages); n++ {
		before := stages[n-1]
		after := slices.DeleteFunc(slices.Clone(stages[n]), func(i int) bool {
			return p.Tasks[i].Explicit && p.Tasks[i].Phase == p.Tasks[before[0]].Phase
		})
		if len(before) == 1 || len(after) <= 1 {
			for _, from := range before {
				for _, to := range after {
					arrow(from, to)
				}
			}
			continue
		}
		// Two wide stages meet in a point, which saves an arrow for every pair.
		fmt.Fprintf(&b, "  j%d((\" \"))\n", n)
		for _, from := range before {
			fmt.Fprintf(&b, "  t%d --> j%d\n", from, n)
		}
		for _, to := range after {
			fmt.Fprintf(&b, "  j%d --> t%d\n", n, to)
		}
	}
	for i, t := range p.Tasks {
		for _, id := range t.DependsOn {
			arrow(index[id], i)
		}
	}
	b.WriteString("  classDef done fill:#d3f0d8,color:#14401d\n  classDef blocked fill:#f8d4d4,color:#5c1212\n" +
		"  classDef skipped stroke-dasharray:4\n")
	return b.String()
}

func mermaidClass(t Task) string {
	switch {
	case t.Done:
		return ":::done"
	case t.Blocked:
		return ":::blocked"
	case t.Skipped:
		return ":::skipped"
	}
	return ""
}

var mermaidEscapes = strings.NewReplacer(
	"#", "#35;", `"`, "#quot;", "<", "#lt;", ">", "#gt;", "&", "#amp;", "%", "#37;", "`", "")

func mermaidText(s string) string {
	return mermaidEscapes.Replace(textutil.Line(s, 80))
}
