package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/glob"
)

// ReservationsInput is the whole state of a Reservations.
type ReservationsInput struct {
	Leases []activities.Lease `json:"leases,omitempty"`
	// Waiting are the workflows to tell when a lease ends.
	Waiting []string `json:"waiting,omitempty"`
}

// Reservations keeps a repository's file leases, across its features. A lease lives while its holder's workflow
// does: timers also run out while the service is down, so one that expires is renewed if the holder is still open.
func Reservations(ctx workflow.Context, in ReservationsInput) error {
	r := &reservations{ReservationsInput: in}
	releases := workflow.GetSignalChannel(ctx, releaseSignal)
	if err := workflow.SetQueryHandler(ctx, activities.LeasesQuery,
		func() ([]activities.Lease, error) { return r.Leases, nil }); err != nil {
		return err
	}
	acquire := func(ctx workflow.Context, lease activities.Lease) (activities.Grant, error) {
		r.readReleases(releases) // a release that came first counts first
		return r.acquire(ctx, lease)
	}
	if err := workflow.SetUpdateHandler(ctx, activities.AcquireUpdate, acquire); err != nil {
		return err
	}
	newTimer := func() workflow.Future {
		return workflow.NewTimerWithOptions(ctx, leaseLife, workflow.TimerOptions{Summary: "Until leases are renewed"})
	}
	for timer := newTimer(); ; {
		if err := workflow.Await(ctx, func() bool { return timer.IsReady() || releases.Len() > 0 || r.freed }); err != nil {
			return err
		}
		expired := timer.IsReady()
		if expired {
			r.renew(ctx)
		}
		r.readReleases(releases)
		r.wake(ctx)
		switch quiet := releases.Len() == 0 && !r.freed && workflow.AllHandlersFinished(ctx); {
		case quiet && expired && len(r.Leases) == 0:
			return nil
		case quiet && workflow.GetInfo(ctx).GetContinueAsNewSuggested():
			return workflow.NewContinueAsNewError(ctx, Reservations, r.ReservationsInput)
		case expired:
			timer = newTimer()
		}
	}
}

type reservations struct {
	ReservationsInput
	// freed says that a lease has ended, and that those who wait have not been told.
	freed bool
}

func (r *reservations) acquire(ctx workflow.Context, lease activities.Lease) (activities.Grant, error) {
	inTheWay := func(other activities.Lease) bool {
		return !same(other, lease) && glob.Overlap(other.Files, lease.Files)
	}
	for {
		i := slices.IndexFunc(r.Leases, inTheWay)
		if i < 0 {
			lease.Expires = workflow.Now(ctx).Add(leaseLife)
			r.Leases = append(slices.DeleteFunc(r.Leases, func(old activities.Lease) bool { return same(old, lease) }),
				lease)
			return activities.Grant{}, nil
		}
		other := r.Leases[i]
		if !slices.Contains(r.Waiting, lease.WorkflowID) {
			r.Waiting = append(r.Waiting, lease.WorkflowID)
		}
		if other.Feature == lease.Feature || r.holderOpen(ctx, other) {
			return activities.Grant{WaitsFor: other.Holder(lease.Feature)}, nil
		}
	}
}

// holderOpen reports whether a lease's holder may still be running, and ends all its leases if not.
func (r *reservations) holderOpen(ctx workflow.Context, lease activities.Lease) bool {
	open, err := do(ctx, "Is "+lease.Feature.Name+" still open?", steps.HolderOpen, lease)
	if err == nil && !open {
		r.drop(func(other activities.Lease) bool { return other.Feature == lease.Feature })
		return false
	}
	return true
}

func (r *reservations) renew(ctx workflow.Context) {
	var asked []Ref
	for _, lease := range slices.Clone(r.Leases) {
		if !lease.Expires.After(workflow.Now(ctx)) && !slices.Contains(asked, lease.Feature) {
			asked = append(asked, lease.Feature)
			r.holderOpen(ctx, lease)
		}
	}
	for i, lease := range r.Leases {
		if slices.Contains(asked, lease.Feature) {
			r.Leases[i].Expires = workflow.Now(ctx).Add(leaseLife)
		}
	}
}

func (r *reservations) readReleases(releases workflow.ReceiveChannel) {
	for {
		var lease activities.Lease
		if !releases.ReceiveAsync(&lease) {
			return
		}
		r.drop(func(other activities.Lease) bool { return same(other, lease) })
	}
}

func (r *reservations) drop(ended func(activities.Lease) bool) {
	r.Leases, r.freed = slices.DeleteFunc(r.Leases, ended), true
}

func (r *reservations) wake(ctx workflow.Context) {
	if !r.freed {
		return
	}
	waiting := r.Waiting
	r.Waiting, r.freed = nil, false
	for _, id := range waiting {
		_ = workflow.SignalExternalWorkflow(ctx, id, "", releasedSignal, Nothing{}).Get(ctx, nil) // it may have ended
	}
}

func same(a, b activities.Lease) bool { return a.Feature == b.Feature && a.Task == b.Task }
