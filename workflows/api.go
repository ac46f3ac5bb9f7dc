// Package workflows holds pawl's Temporal workflows, and the types with which any client starts, steers and queries
// a feature.
package workflows

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/pawl/pawl/activities"
)

// TaskQueue takes features in. Each then moves to its host's queue.
const TaskQueue = "pawl"

// HostQueue returns the task queue of the host with this id.
func HostQueue(host string) string { return TaskQueue + "-" + host }

// The workflow types that a client starts.
const (
	FeatureType  = "Feature"
	OperatorType = "Operator"
	MergeType    = "Merge"
	DraftType    = "Draft"
	WatchType    = "Watch"
)

// StatusQuery returns a feature's Status.
const StatusQuery = activities.StatusQuery

// The search attributes of a feature, all keywords.
const (
	RepositoryAttribute = "PawlRepository"
	FeatureAttribute    = "PawlFeature"
	StateAttribute      = "PawlState"
	PhaseAttribute      = "PawlPhase"
)

// SearchAttributes must be registered in the namespace before a feature may set them.
var SearchAttributes = []string{RepositoryAttribute, FeatureAttribute, StateAttribute, PhaseAttribute}

// The types of the application errors that a client may want to tell apart.
const (
	// RefusedError is a bad plan, setting or input. Nothing was started or spent.
	RefusedError = "Refused"
	// DeclinedError is a message that does not fit the feature's state, such as an approval with no gate open.
	DeclinedError = "Declined"
	// EndedError is a message that came as the workflow was closing. Nothing was done; it may be sent again.
	EndedError = "Ended"
)

// Input starts a Feature. Repo and Plan are enough.
type Input struct {
	// Repo is the absolute path of the repository on the host.
	Repo string `json:"repo"`
	// Plan is a path, absolute or relative to Repo, or a ticket id. Plans are more files, which run after it.
	Plan  string   `json:"plan,omitempty"`
	Plans []string `json:"plans,omitempty"`
	Name  string   `json:"name,omitempty"`
	// Host is the id of the host that has the repository, where several share a cluster.
	Host string `json:"host,omitempty"`
	Flags

	From         string `json:"from,omitempty"`
	Only         string `json:"only,omitempty"`
	SkipBlockers bool   `json:"skip_blockers,omitempty"`
	Fresh        bool   `json:"fresh,omitempty"`
	IncludeDirty bool   `json:"include_dirty,omitempty"`
	// Paused opens the feature and launches nothing.
	Paused bool `json:"paused,omitempty"`

	// Parcel is set by the pawl command, which passes flags and its environment by disk to keep secrets out of history.
	Parcel string `json:"parcel,omitempty"`
	// Carried is set by Feature itself when it continues as new.
	Carried json.RawMessage `json:"carried,omitempty"`

	// fault is why the input could not be read. The workflow reports it, more plainly than the SDK would.
	fault string
}

const inputExample = `a feature's input looks like {"repo": "/abs/path", "plan": "docs/plan.md"}`

// UnmarshalJSON has the feature refuse unknown keys, since a mistyped limit must not be ignored.
func (in *Input) UnmarshalJSON(data []byte) error {
	type bare Input
	if err := strictly(data, (*bare)(in)); err != nil {
		in.fault = fmt.Sprintf("%v; %s", err, inputExample)
	}
	return nil
}

func strictly[T any](data []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		what := "the payload"
		if key := mistyped.Field[strings.LastIndex(mistyped.Field, ".")+1:]; key != "" {
			what = strconv.Quote(key)
		}
		return fmt.Errorf("%s must be %s, not a JSON %s", what, kindName(mistyped.Type.Kind()), mistyped.Value)
	}
	return err
}

func kindName(kind reflect.Kind) string {
	switch kind {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Struct:
		return "an object"
	case reflect.Int:
		return "a whole number"
	}
	return "a number"
}

// Result is what a Feature that is done returns.
type Result struct {
	Feature string  `json:"feature"`
	Branch  string  `json:"branch"`
	Commit  string  `json:"commit"`
	CostUSD float64 `json:"cost_usd"`
}

// MergeInput starts a Merge, on the queue of the feature's host.
type MergeInput struct {
	Feature Ref  `json:"feature"`
	Squash  bool `json:"squash,omitempty"`
	// Message is that of the squashed commit. Without it, pawl writes one.
	Message string `json:"message,omitempty"`
}

// MergeResult says where a feature's work went.
type MergeResult struct {
	Branch string `json:"branch"`
	Commit string `json:"commit"`
	// Commits counts what the base branch gained: none if it had the work already.
	Commits int `json:"commits"`
}

// MergeID is the workflow id of a feature's Merge.
func MergeID(ref Ref) string { return ref.WorkflowID() + "/merge" }

// OperatorInput starts an Operator, on the queue of the feature's host, by signal-with-start with Ask.
type OperatorInput struct {
	Feature Ref `json:"feature"`
	// Queue holds the messages that wait when the Operator continues as new.
	Queue []Question `json:"queue,omitempty"`
}

// OperatorID is the workflow id of a feature's Operator.
func OperatorID(ref Ref) string { return ref.WorkflowID() + "/operator" }

// ReplyID is the id of the event that holds the operator's reply to the Question with this id.
func ReplyID(question string) string { return "reply/" + question }
