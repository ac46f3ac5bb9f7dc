package agent

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func reportOf(t *testing.T, r Report) Outcome {
	t.Helper()
	line, err := json.Marshal(r)
	require.NoError(t, err)
	return replay(t, asCommand, exited(0), string(line))
}

func TestLongTextKeepsBothEnds(t *testing.T) {
	long := "The start. " + strings.Repeat("é\x00", 10_000) + " Redis or PostgreSQL?"
	r := reportOf(t, Report{Status: "question", Note: long, Focus: long, Remaining: long, Learnings: []string{long},
		Criteria: []CriterionNote{{Notes: long}}, Findings: []Finding{{"High", long}}}).Report
	for text, limit := range map[*string]int{&r.Note: maxNote, &r.Focus: maxItem, &r.Remaining: maxTrail,
		&r.Learnings[0]: maxItem, &r.Criteria[0].Notes: 2 * maxItem, &r.Findings[0].Text: maxTrail} {
		require.Regexp(t, `^The start\. é+ \[… \d+ bytes left out …\] é+ Redis or PostgreSQL\?$`, *text)
		require.LessOrEqual(t, len(*text), limit)
	}
	require.Equal(t, "high", r.Findings[0].Severity)
}

func TestLongListKeepsBothEnds(t *testing.T) {
	var items []string
	for i := range 100 {
		items = append(items, strconv.Itoa(i), " ")
	}
	kept := reportOf(t, Report{Status: "handoff", Decisions: items}).Report.Decisions
	require.Len(t, kept, maxItems+1)
	require.Equal(t, []string{"0", "[… 70 more left out …]", "99"}, []string{kept[0], kept[15], kept[30]})
}

func TestNoCriterionOrFindingIsDropped(t *testing.T) {
	r := Report{Status: "done", Criteria: slices.Repeat([]CriterionNote{{Text: "met", Done: true}}, maxEntries),
		Findings: slices.Repeat([]Finding{{"high", "a fault"}}, maxEntries)}
	r.Criteria[maxEntries-1] = CriterionNote{Text: strings.Repeat("unmet ", 5000)}
	require.Equal(t, r, reportOf(t, r).Report)

	r.Criteria, r.CostUSD = append(r.Criteria, CriterionNote{}), new(2.5)
	o := reportOf(t, r)
	require.Equal(t, Crash, o.Kind)
	require.Contains(t, o.Detail, "more criteria than the limit of 10000")
	require.Equal(t, 2.5, o.Usage.CostUSD)
}

func TestSchemaDescribesTheReport(t *testing.T) {
	var keys []string
	for field := range reflect.TypeFor[Report]().Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "cost_usd" {
			keys = append(keys, key)
		}
	}
	var loose, strict schema
	require.NoError(t, json.Unmarshal([]byte(reportSchema(false, true)), &loose))
	require.NoError(t, json.Unmarshal([]byte(reportSchema(true, true)), &strict))
	require.ElementsMatch(t, keys, slices.Collect(maps.Keys(loose.Properties)))
	require.Equal(t, []string{"status"}, loose.Required)
	lists := strict.Properties
	for _, object := range []*schema{&strict, lists["criteria"].Items, lists["findings"].Items} {
		require.ElementsMatch(t, object.Required, slices.Collect(maps.Keys(object.Properties)))
		require.False(t, *object.Additional)
	}
}

func TestTheSchemaAsksForACommitTypeOnlyOnRequest(t *testing.T) {
	for _, wanted := range []bool{false, true} {
		launch := Launch{Conventional: wanted}
		require.Equal(t, wanted, strings.Contains(strings.Join(claude{}.invoke(launch).argv, " "), `"scope"`))
		require.Equal(t, wanted, strings.Contains(codex{}.invoke(launch).files[codexSchemaFile], `"scope"`))
	}
}

func TestAMistypedScopeSpoilsNoReport(t *testing.T) {
	report, err := parseReport([]byte(`{"status":"done","type":"fix","scope":["a","b"]}`))
	require.NoError(t, err)
	require.Equal(t, Report{Status: "done", Type: "fix"}, report)
}
