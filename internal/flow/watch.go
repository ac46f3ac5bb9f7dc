package flow

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Watch is what a feature knows of its pull request, with --watch.
type Watch struct {
	PR PullRequestStatus `json:"pr,omitzero"`
	// Watched is the pull request that the Watch workflow has been told of since the latest run.
	Watched string `json:"watched,omitempty"`
	// Error is why the latest look failed.
	Error string `json:"error,omitempty"`
	// Left are the tasks that landed too late for its merge.
	Left []string `json:"left,omitempty"`
	// Astray says that it was merged into a dead branch.
	Astray bool `json:"astray,omitempty"`
	// Green is the commit that CI has passed, if it has at the latest look.
	Green string `json:"green,omitempty"`
	// Heard has the keys of what was last acted on. The store knows those before.
	Heard []string `json:"heard,omitempty"`
	// Rounds counts what it has brought, by source. That of CI starts again at each green run.
	Rounds map[Source]int `json:"rounds,omitempty"`
}

// Sighting is one look at the pull request. It may come twice.
type Sighting struct {
	Error string            `json:"error,omitempty"`
	PR    PullRequestStatus `json:"pr,omitzero"`
	// Head is the commit that the pull request is at.
	Head string `json:"head,omitempty"`
	// Extras are a red CI run and comments that have no task yet.
	Extras []Extra `json:"extras,omitempty"`
	// Left are the landed tasks that a merged one lacks.
	Left []string `json:"left,omitempty"`
	// Astray says that it was merged into a branch which had itself been merged before.
	Astray bool `json:"astray,omitempty"`
	// Sync is what the branch lacks: others' commits to it, or a base that it conflicts with.
	Sync Target `json:"sync,omitzero"`
}

// The states of a pull request that end a feature, and the state of its checks that ends a row of red ones.
const (
	prMerged, prClosed = "merged", "closed"
	prGreen            = "green"
)

// NeedsWatcher reports whether the Watch workflow is to be started.
func (s *State) NeedsWatcher() bool {
	return s.Policy.Watch && !s.Cancelled && !s.Ended && s.Delivery.PullRequest != "" && s.Watch.Watched != s.Delivery.PullRequest
}

// watching reports whether all is delivered, so that only the pull request keeps the feature open.
func (s *State) watching() bool {
	return s.Policy.Watch && s.Delivery.PullRequest != "" && s.Delivery.Error == "" && s.delivered()
}

func (s *State) watchDetail() string {
	if s.Watch.Error != "" {
		return s.Delivery.PullRequest + " cannot be looked at just now: " + s.Watch.Error
	}
	return "watching " + s.Delivery.PullRequest + " until it is merged or closed"
}

// Saw takes in a look at the pull request.
func (s *State) Saw(seen Sighting) {
	w := &s.Watch
	if !s.Policy.Watch || s.Cancelled || s.Ended || seen.PR.URL != s.Delivery.PullRequest {
		return
	}
	if seen.Error != "" && w.Error == "" {
		s.Alert("pr.unreachable", "", seen.Error+"; pawl keeps trying")
	}
	if w.Error = seen.Error; seen.Error != "" {
		return
	}
	if w.Rounds == nil || seen.PR.URL != w.PR.URL {
		w.Rounds = map[Source]int{}
	}
	w.PR, w.Left, w.Astray, w.Green = seen.PR, seen.Left, seen.Astray, ""
	if seen.PR.State == prMerged || seen.PR.State == prClosed {
		s.Log("pr."+seen.PR.State, "", seen.PR.URL+" was "+seen.PR.State)
		s.Cancelled = true // it stops all that is at work; the summary says how it ends
		return
	}
	current := seen.Head == s.Head
	if current && seen.PR.Checks == prGreen {
		w.Rounds[FromCI], w.Green = 0, seen.Head
	}
	if seen.Sync.Commit != "" && (current || seen.Sync.Own) {
		s.syncWith(seen.Sync)
	}
	for _, extra := range seen.Extras {
		if (current || extra.Source != FromCI) && s.isNews(extra.Brief) {
			s.addForPR(extra)
		}
	}
	s.tidy()
}

// dropNeedless skips the tasks for red CI that wait for a person though CI has passed the tip, as on a rerun of a flaky test.
func (s *State) dropNeedless() {
	if s.Watch.Green == "" || s.Watch.Green != s.Head {
		return
	}
	for _, t := range s.Tasks {
		if t.Source == FromCI && (t.blocked() || t.asking()) && !t.working() && !t.Taken && !s.requested(t) {
			s.skip(t, "CI is green without it")
		}
	}
}

// isNews reports whether a key is heard for the first time.
func (s *State) isNews(key string) bool {
	w := &s.Watch
	if slices.Contains(w.Heard, key) {
		return false
	}
	w.Heard = append(w.Heard[max(0, len(w.Heard)-keptHeard+1):], key)
	return true
}

func (s *State) syncWith(target Target) {
	if s.Syncing() != nil || s.hasRequest(Sync) || !s.isNews(fmt.Sprintf("sync/%.12s/%.12s", target.Commit, s.Head)) {
		return
	}
	if s.Watch.Rounds == nil {
		s.Watch.Rounds = map[Source]int{}
	}
	s.Watch.Rounds[FromSync]++
	if rounds := s.Watch.Rounds[FromSync]; rounds <= MaxSyncs {
		s.Submit(Request{Kind: Sync, Target: target})
	} else if rounds == MaxSyncs+1 {
		s.Alert("warning", "", fmt.Sprintf("%s has been synced %d times, and is behind %s again; `pawl run` allows as many more", s.Branch, MaxSyncs, target.Name))
	}
}

// forgetSyncs makes news again of what a sync has not brought in.
func (s *State) forgetSyncs() {
	s.Watch.Heard = slices.DeleteFunc(s.Watch.Heard, func(key string) bool { return strings.HasPrefix(key, "sync/") })
}

func (s *State) addForPR(extra Extra) {
	t, rounds := s.AddTask(Closing{Final: true}, extra), s.Watch.Rounds
	rounds[extra.Source]++
	if extra.Source == FromCI && rounds[FromCI] > MaxRounds {
		s.block(t, fmt.Sprintf("CI is still red after %d rounds of rework", MaxRounds))
	}
	if extra.Source == FromComment && rounds[FromComment] > MaxComments {
		s.block(t, fmt.Sprintf("%d comments have become tasks since the last `pawl run`, which allows as many more", MaxComments))
	}
}

// ending says how a feature that was stopped for good ends. A merge makes needless what only the pull request had asked for.
func (s *State) ending() Summary {
	pr := s.Watch.PR
	switch {
	case pr.State == prClosed:
		return Summary{State: FeatureCancelled, Detail: pr.URL + " was closed"}
	case pr.State != prMerged:
		return Summary{State: FeatureCancelled, Detail: "cancelled"}
	case s.Watch.Astray:
		return Summary{State: FeatureCancelled, Detail: pr.URL + " was merged into " + pr.Base +
			", which had been merged before; `pawl run` goes on with a new one"}
	}
	if left := s.ids(func(t *Task) bool { return (!t.finished() || slices.Contains(s.Watch.Left, t.ID)) && !t.forPR() }); len(left) > 0 {
		return Summary{State: FeatureCancelled, Detail: pr.URL + " was merged without " + Listed(left) + "; `pawl run` goes on with a new one"}
	}
	return Summary{State: FeatureDone}
}

func (t *Task) forPR() bool {
	return t.Source == FromCI || t.Source == FromComment || t.Source == FromSync
}

// pullRequest returns what status shows of it.
func (s *State) pullRequest() *PullRequestStatus {
	if !s.Policy.Watch || s.Delivery.PullRequest == "" {
		return nil
	}
	if s.Watch.PR.URL == s.Delivery.PullRequest {
		return &s.Watch.PR
	}
	return &PullRequestStatus{URL: s.Delivery.PullRequest, Number: numberOf(s.Delivery.PullRequest), State: "open", Checks: "pending"}
}

func numberOf(url string) int {
	number, _ := strconv.Atoi(path.Base(url)) // the first look brings it anyway
	return number
}
