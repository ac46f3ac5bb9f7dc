package workflows

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/activities"
)

// registry is a Reservations whose features are all open but the one that is dead.
type registry struct {
	*stage
	dead string
}

func newRegistry(t *testing.T) *registry {
	r := &registry{stage: newStage(t)}
	r.expect().HolderOpen(anything, anything).DoAndReturn(func(_ context.Context, in activities.Lease) (bool, error) {
		return in.Feature.Name != r.dead, nil
	}).AnyTimes()
	// As in life, it starts with a lease; with none it would end.
	r.play(activities.ReservationsType,
		ReservationsInput{Leases: []activities.Lease{leaseOf("a", "T1", "a.go", "b.go")}})
	return r
}

func leaseOf(name, task string, files ...string) activities.Lease {
	return activities.Lease{Feature: Ref{Name: name}, WorkflowID: name, Task: task, Files: files}
}

// acquire returns who is in the way.
func (r *registry) acquire(name, task string, files ...string) string {
	r.t.Helper()
	a := send[activities.Grant](r.stage, activities.AcquireUpdate, leaseOf(name, task, files...))
	require.True(r.t, a.done)
	require.NoError(r.t, a.err)
	return a.value.WaitsFor
}

func (r *registry) leases() []activities.Lease {
	return query[[]activities.Lease](r.stage, activities.LeasesQuery)
}

func (r *registry) holders() []string {
	return each(r.leases(), func(l activities.Lease) string { return l.Feature.Name + "/" + l.Task })
}

func (r *registry) woken() []string { return each(r.sent, func(s sentSignal) string { return s.to }) }

func TestLeaseIsAllOrNothingAcrossFeatures(t *testing.T) {
	r := newRegistry(t)
	assert.Equal(t, "T1 of the feature a", r.acquire("b", "T1", "c.go", "b.go"))
	assert.Equal(t, "T1", r.acquire("a", "T2", "a.go"))
	assert.Empty(t, r.acquire("c", "T1", "c.go"), "one who waits holds nothing")
	assert.Empty(t, r.acquire("a", "T1", "a.go", "b.go"), "asking twice is harmless")
	assert.ElementsMatch(t, []string{"a/T1", "c/T1"}, r.holders())
	assert.Empty(t, r.woken())

	r.signal(releaseSignal, leaseOf("a", "T1"))
	assert.Equal(t, []string{"b", "a"}, r.woken())
	assert.Equal(t, "T1 of the feature c", r.acquire("b", "T1", "c.go", "b.go"))
	assert.Empty(t, r.acquire("a", "T2", "a.go"))
}

func TestLeaseIsRenewedWhileItsHolderIsOpen(t *testing.T) {
	r := newRegistry(t)
	r.wait(time.Hour)
	require.Equal(t, []string{"a/T1"}, r.holders())
	assert.True(t, r.leases()[0].Expires.After(r.env.Now()))
	assert.NotEmpty(t, r.acquire("b", "T1", "a.go"))
}

func TestDeadHolderLosesAllItsLeases(t *testing.T) {
	t.Run("when they run out", func(t *testing.T) {
		r := newRegistry(t)
		r.acquire("a", "T2", "c.go")
		r.acquire("b", "T1", "d.go")
		r.acquire("b", "T2", "a.go")
		r.dead = "a"
		r.wait(2 * leaseLife)
		assert.Equal(t, []string{"b/T1"}, r.holders())
		assert.Equal(t, []string{"b"}, r.woken())
	})
	t.Run("as soon as another asks", func(t *testing.T) {
		r := newRegistry(t)
		r.wait(leaseLife / 2)
		r.dead = "a"
		assert.Empty(t, r.acquire("b", "T1", "a.go"))
		assert.Equal(t, []string{"b/T1"}, r.holders())
	})
}

func TestLeaseIsKeptWhileItsHolderCannotBeAskedAfter(t *testing.T) {
	r := &registry{stage: newStage(t)}
	r.expect().HolderOpen(anything, anything).Return(false, broke(activities.FaultError, "no answer")).MinTimes(1)
	r.play(activities.ReservationsType, ReservationsInput{Leases: []activities.Lease{leaseOf("a", "T1", "a.go")}})
	r.wait(10 * leaseLife)
	assert.Equal(t, []string{"a/T1"}, r.holders())
}

func TestReservationsCarryLeasesAndWaitersOverAndEndWhenIdle(t *testing.T) {
	r := newRegistry(t)
	r.acquire("b", "T1", "a.go")
	r.env.SetContinueAsNewSuggested(true)
	r.wait(2 * leaseLife)
	require.Len(t, r.renewals, 1)
	assert.Equal(t, []string{"a/T1"}, r.holders())

	r.signal(releaseSignal, leaseOf("a", "T1"))
	r.wait(2 * leaseLife)
	assert.Equal(t, []string{"b"}, r.woken())
	assert.True(t, r.ended)
	assert.NoError(t, r.err)
}
