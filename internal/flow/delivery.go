package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Delivery is how far pushing the branch has got.
type Delivery struct {
	DeliveryStatus
	Failures int       `json:"failures,omitempty"`
	Next     time.Time `json:"next,omitzero"`
	// Offered is the last commit that needs no more pushing. A merged pull request takes none.
	Offered string `json:"offered,omitempty"`
	// Final is the commit whose last delivery has been made or given up, and Tries counts the failures of that one.
	Final string `json:"final,omitempty"`
	Tries int    `json:"tries,omitempty"`
	// Busy is set during a push.
	Busy bool `json:"-"`
}

// Shipment is a commit to push. The final one also opens the pull request.
type Shipment struct {
	Commit string `json:"commit"`
	Final  bool   `json:"final,omitempty"`
}

// Shipped is how a shipment went.
type Shipped struct {
	Pushed      bool   `json:"pushed,omitempty"`
	PullRequest string `json:"pull_request,omitempty"`
	Failure     string `json:"failure,omitempty"`
	// Theirs, with --watch, is the remote's branch if others have pushed to it.
	Theirs Target `json:"theirs,omitzero"`
}

func (s *State) delivered() bool {
	return !s.Delivery.Busy && (!s.Policy.Deliver || s.Delivery.Final == s.Head)
}

// NextShipment returns what is to be pushed now, if anything.
func (s *State) NextShipment(now time.Time) (Shipment, bool) {
	d := &s.Delivery
	if !s.Policy.Deliver || s.Cancelled || s.Ended || slices.ContainsFunc(s.Requests, (*Request).holdsAll) {
		return Shipment{}, false
	}
	if s.Finished && s.isDone(s.schedule()) {
		planWritten := s.Announced == string(FeatureDone) || d.Tries > 0
		return Shipment{Commit: s.Head, Final: true}, planWritten && d.Final != s.Head && (d.Tries == 0 || !d.Next.After(now))
	}
	return Shipment{Commit: s.Head}, s.Policy.Push && d.Pushed != s.Head && d.Offered != s.Head && !d.Next.After(now) &&
		s.some(func(t *Task) bool { return t.Commit != "" })
}

// Shipped takes in how a push went. One that failed is tried again later, and stalls nothing.
func (s *State) Shipped(sent Shipment, result Shipped, now time.Time) {
	d := &s.Delivery
	known := s.Policy.Watch && d.Offered == sent.Commit && d.PullRequest == result.PullRequest
	if result.Pushed {
		d.Pushed = sent.Commit
	}
	if result.Failure == "" {
		*d = Delivery{DeliveryStatus: DeliveryStatus{Pushed: d.Pushed, PullRequest: cmp.Or(result.PullRequest, d.PullRequest)},
			Offered: sent.Commit}
		if !known {
			s.Log("delivery.done", "",
				strings.TrimSpace(fmt.Sprintf("%s is delivered at %.10s %s", s.Branch, sent.Commit, result.PullRequest)))
		}
	} else {
		if d.Error == "" {
			s.Alert("delivery.failed", "", result.Failure+"; nothing is lost, and it will be tried again")
		}
		d.Failures++
		if sent.Final {
			d.Tries++
		}
		d.Error, d.Next = result.Failure, now.Add(Backoff(2*time.Second, cmp.Or(d.Tries, d.Failures), 15*time.Minute))
	}
	if result.Theirs.Commit != "" {
		s.syncWith(result.Theirs)
	}
	if sent.Final && (result.Failure == "" || d.Tries >= FinalDeliveries) {
		d.Final = sent.Commit
	}
}
