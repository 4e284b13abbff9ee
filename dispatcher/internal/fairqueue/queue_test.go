package fairqueue_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/fairqueue"
)

// named is a queue of strings that remembers their entries.
type named struct {
	*fairqueue.Queue[string]
	entries map[string]*fairqueue.Entry[string]
}

func wrap(q *fairqueue.Queue[string]) named {
	return named{q, map[string]*fairqueue.Entry[string]{}}
}

func (q named) add(name string, owner fairqueue.Owner) {
	q.entries[name] = q.Join(name, owner)
	q.SetReady(q.entries[name], true)
}

// serve gives out turns of one second, and counts who got them.
func (q named) serve(turns int) map[string]int {
	served := map[string]int{}
	for range turns {
		name := q.Next()
		served[name]++
		q.Charge(q.entries[name], 1)
	}
	return served
}

func public(user string) fairqueue.Owner {
	return fairqueue.Owner{Tier: "public", User: user, TierWeight: 1}
}

func TestTiersShareByWeightAndUsersAndSimsEqually(t *testing.T) {
	q := wrap(fairqueue.New[string]())
	q.add("ann 1", public("ann"))
	q.add("ann 2", public("ann"))
	q.add("bob", public("bob"))
	q.add("cyd", fairqueue.Owner{Tier: "premium", User: "cyd", TierWeight: 4})
	assert.Equal(t, map[string]int{"ann 1": 5, "ann 2": 5, "bob": 10, "cyd": 80}, q.serve(100))

	q.SetTierWeights(func(string) float64 { return 1 })
	assert.Equal(t, 20, q.serve(40)["cyd"])
}

func TestANewcomerGoesNextButEarnsNothingForThePast(t *testing.T) {
	q := wrap(fairqueue.New[string]())
	q.add("ann", public("ann"))
	q.serve(100)
	q.add("bob", public("bob"))

	assert.Equal(t, "bob", q.Next())
	assert.Equal(t, map[string]int{"ann": 5, "bob": 5}, q.serve(10))
}

func TestOnlyReadyEntriesGetATurn(t *testing.T) {
	q := wrap(fairqueue.New[string]())
	q.add("ann", public("ann"))
	q.add("bob", public("bob"))
	q.SetReady(q.entries["ann"], false)
	assert.Equal(t, map[string]int{"bob": 3}, q.serve(3))

	q.Leave(q.entries["bob"])
	assert.Zero(t, q.Ready())
	assert.Empty(t, q.Next())
}

func TestFirstComeFirstServedIgnoresUsage(t *testing.T) {
	q := wrap(fairqueue.NewFirstComeFirstServed[string]())
	q.add("ann", public("ann"))
	q.add("bob", fairqueue.Owner{Tier: "premium", User: "bob", TierWeight: 9})

	assert.Equal(t, map[string]int{"ann": 10}, q.serve(10))
}

func TestACopyKeepsTheStandingLessARefund(t *testing.T) {
	q := wrap(fairqueue.New[string]())
	q.add("ann", public("ann"))
	q.Charge(q.entries["ann"], 10)

	fork := wrap(fairqueue.New[string]())
	ann := fork.Join("ann", public("ann"))
	ann.Restore(q.entries["ann"].Standing())
	fork.Correct(ann, -4)
	fork.SetReady(ann, true)
	fork.add("bob", public("bob"))

	assert.Equal(t, map[string]int{"bob": 6}, fork.serve(6))
	assert.Equal(t, "ann", fork.Next())
}

func TestAnOverchargeIsMadeGoodWithoutHoldingUpANewcomer(t *testing.T) {
	q := wrap(fairqueue.New[string]())
	q.add("ann", public("ann"))
	q.add("bob", public("bob"))
	q.Charge(q.entries["ann"], 21)
	require.Equal(t, map[string]int{"bob": 20}, q.serve(20))
	q.Correct(q.entries["ann"], -21)

	q.add("cyd", public("cyd"))
	assert.Equal(t, "cyd", q.Next())
	q.Leave(q.entries["cyd"])
	assert.Equal(t, map[string]int{"ann": 60, "bob": 40}, q.serve(100))
}

func TestAnOverchargeThatCostNothingEarnsNothing(t *testing.T) {
	q := wrap(fairqueue.New[string]())
	q.add("ann", public("ann"))
	q.serve(100)
	q.Correct(q.entries["ann"], -90)
	q.add("bob", public("bob"))

	assert.Equal(t, map[string]int{"ann": 5, "bob": 5}, q.serve(10))
}
