package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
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

func (r *Report) bound() {
	r.Status = strings.ToLower(oneLine(r.Status, maxName))
	r.Note = head(r.Note, maxNote)
	r.Focus = head(r.Focus, maxItem)
	r.Remaining = head(r.Remaining, maxTrail)
	r.Decisions, r.DeadEnds, r.Learnings = boundList(r.Decisions), boundList(r.DeadEnds), boundList(r.Learnings)
	r.Criteria = first(r.Criteria, 2*maxItems)
	for i, c := range r.Criteria {
		r.Criteria[i] = CriterionNote{Text: head(c.Text, maxDetail), Done: c.Done, Notes: head(c.Notes, maxDetail)}
	}
	for i, f := range r.Findings {
		r.Findings[i] = Finding{Severity: strings.ToLower(oneLine(f.Severity, maxName)), Text: head(f.Text, 2*maxItem)}
	}
	if len(r.Findings) > maxItems { // never drop a high finding for a low one
		slices.SortStableFunc(r.Findings, func(a, b Finding) int {
			return cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity))
		})
	}
	r.Findings = first(r.Findings, maxItems)
}

func boundList(items []string) []string {
	var kept []string
	for _, item := range items {
		if strings.TrimSpace(item) != "" && len(kept) < maxItems {
			kept = append(kept, head(item, maxItem))
		}
	}
	return kept
}

func first[T any](items []T, n int) []T {
	if len(items) == 0 {
		return nil
	}
	return slices.Clone(items[:min(len(items), n)])
}

// reported turns a report into the run's verdict.
func reported(data []byte) verdict {
	r, err := parseReport(data)
	if err != nil {
		return verdict{Kind: Crash, Detail: err.Error(), Report: r}
	}
	return verdict{Kind: Kind(r.Status), Report: r}
}

// answered is the verdict of a model's final message: its last report, else done with the message as the note.
func answered(message string) verdict {
	var last []byte
	// Each failed try can read to the end, so their number is bounded.
	for at, misses := 0, 0; misses < 1000; {
		next := strings.IndexByte(message[at:], '{')
		if next < 0 {
			break
		}
		at += next
		var object json.RawMessage
		if !strings.HasPrefix(strings.TrimLeft(message[at+1:], " \t\r\n"), `"`) {
			at++
			continue
		}
		if json.NewDecoder(strings.NewReader(message[at:])).Decode(&object) != nil {
			at++
			misses++
			continue
		}
		at += len(object)
		if !isReport(object) {
			continue
		}
		// In mid-text, an object with a foreign status is a quotation, say of an API's reply.
		r, _ := parseReport(object)
		if slices.Contains(statuses, r.Status) || strings.Trim(message[at:], "` \t\r\n") == "" {
			last = object
		}
	}
	if last != nil {
		return reported(last)
	}
	return verdict{Kind: Done, Report: Report{Status: string(Done), Note: tail(strings.TrimSpace(message), maxNote)}}
}
