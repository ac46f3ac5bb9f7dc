package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/textutil"
)

var (
	statuses   = []string{string(Done), string(Noop), string(Handoff), string(Question), string(Blocked)}
	severities = []string{"high", "medium", "low"}
)

// isReport tells whether data is a JSON object with a status.
func isReport(data []byte) bool {
	var probe struct {
		Status json.RawMessage `json:"status"`
	}
	return bytes.HasPrefix(data, []byte("{")) && json.Unmarshal(data, &probe) == nil && probe.Status != nil
}

// parseReport reads an object for which isReport holds. With an error, the report has the fields that were sound.
func parseReport(data []byte) (Report, error) {
	var r Report
	err := json.Unmarshal(data, &r)
	// A mistyped cost leaves a pointer to 0 behind, which would read as free.
	var cost struct {
		USD *float64 `json:"cost_usd"`
	}
	if json.Unmarshal(data, &cost) != nil || cost.USD != nil && *cost.USD < 0 {
		r.CostUSD = nil
	}
	r.bound()
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return r, fmt.Errorf("the report's %q should be %s, not %s",
			mistyped.Field, jsonType(mistyped.Type), mistyped.Value)
	}
	if err != nil {
		return r, fmt.Errorf("the report is malformed: %w", err)
	}
	if !slices.Contains(statuses, r.Status) {
		return r, fmt.Errorf("the report's status %q is unknown: use one of %s", r.Status, strings.Join(statuses, ", "))
	}
	for _, f := range r.Findings {
		if !slices.Contains(severities, f.Severity) {
			return r, fmt.Errorf("a finding's severity %q is unknown: use high, medium or low", f.Severity)
		}
	}
	return r, nil
}

func jsonType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "an array"
	case reflect.Struct:
		return "an object"
	default:
		return "a number"
	}
}

// bound shortens what is only read by people and later agents. Every criterion is kept with its whole text, by which it
// is matched, and so is every finding.
func (r *Report) bound() {
	r.Status = strings.ToLower(oneLine(r.Status, maxName))
	r.Note, r.Focus, r.Remaining = Shorten(r.Note, maxNote), Shorten(r.Focus, maxItem), Shorten(r.Remaining, maxTrail)
	r.Decisions, r.DeadEnds, r.Learnings = boundList(r.Decisions), boundList(r.DeadEnds), boundList(r.Learnings)
	var criteria []CriterionNote
	for _, c := range r.Criteria {
		criteria = append(criteria, CriterionNote{Text: textutil.Clean(c.Text), Done: c.Done, Notes: Shorten(c.Notes, 2*maxItem)})
	}
	var findings []Finding
	for _, f := range r.Findings {
		findings = append(findings,
			Finding{Severity: strings.ToLower(oneLine(f.Severity, maxName)), Text: Shorten(f.Text, maxTrail)})
	}
	var changed []ChangedTest
	for _, test := range r.ChangedTests {
		if why := oneLine(test.Why, maxItem); why != "" && len(changed) < maxItems {
			changed = append(changed, ChangedTest{Name: oneLine(test.Name, maxItem), Why: why})
		}
	}
	r.Subject, r.Files = oneLine(r.Subject, maxItem), r.Files[:min(len(r.Files), 2*maxItems)]
	for i, file := range r.Files {
		r.Files[i] = ChangedFile{Path: oneLine(file.Path, maxItem), Change: oneLine(file.Change, maxItem)}
	}
	r.Criteria, r.Findings, r.ChangedTests = criteria, findings, changed
}

// boundList keeps the first and the last entries of a long list, and one between them that counts the rest.
func boundList(items []string) []string {
	items = slices.DeleteFunc(items, func(item string) bool { return strings.TrimSpace(item) == "" })
	if extra := len(items) - maxItems; extra > 0 {
		gap := fmt.Sprintf("[… %d more left out …]", extra)
		items = slices.Replace(items, maxItems/2, maxItems/2+extra, gap)
	}
	var kept []string
	for _, item := range items {
		kept = append(kept, Shorten(item, maxItem))
	}
	return kept
}

const tooLarge = "the report is larger than the limit of " + maxReportText

// reported turns a report into the run's verdict.
func reported(data []byte) verdict {
	if len(data) > maxReport {
		return unreadable(tooLarge, string(data))
	}
	for _, list := range []string{"criteria", "findings"} {
		if gjson.GetBytes(data, list+".#").Int() > maxEntries {
			return unreadable(fmt.Sprintf("the report has more %s than the limit of %d", list, maxEntries), string(data))
		}
	}
	r, err := parseReport(data)
	if err != nil {
		return verdict{Kind: Crash, Detail: err.Error(), Report: r}
	}
	return verdict{Kind: Kind(r.Status), Report: r}
}

// unreadable is the verdict of a report that cannot be taken. Its start is shown, and its cost still counts.
func unreadable(why, text string) verdict {
	return verdict{Kind: Crash, Detail: why + ": " + oneLine(text, maxStep/2),
		Report: Report{CostUSD: amountIn(text, "cost_usd")}}
}

var amount = regexp.MustCompile(`^[\s\\"']*:\s*(\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)`)

// amountIn finds the last number that has this key, in JSON that cannot be parsed.
func amountIn(text, key string) *float64 {
	for {
		at := strings.LastIndex(text, key)
		if at < 0 {
			return nil
		}
		if m := amount.FindStringSubmatch(text[at+len(key):]); m != nil {
			if usd, err := strconv.ParseFloat(m[1], 64); err == nil {
				return &usd
			}
		}
		text = text[:at]
	}
}
