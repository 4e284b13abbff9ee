package dispatcher

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/simfleet/simfleet/internal/services/nomadclient"
)

// replicaList has the URLs of all replicas, this one's first. Workers get them
// in their tickets, so that they can still report after a change of leader.
type replicaList struct {
	nomad *nomadclient.Client
	own   string
	all   atomic.Pointer[[]string]
}

func newReplicaList(nomad *nomadclient.Client, own string) *replicaList {
	list := &replicaList{nomad: nomad, own: own}
	list.all.Store(&[]string{own})
	return list
}

func (l *replicaList) addrs() []string { return *l.all.Load() }

// refresh reads the list from Nomad, and publishes it where users look for it. It is a poll.Query.
func (l *replicaList) refresh(ctx context.Context, _ uint64) (uint64, error) {
	registered, err := l.nomad.Dispatchers(ctx)
	if err != nil {
		return 0, err
	}
	all := append([]string{l.own}, slices.DeleteFunc(registered, func(addr string) bool { return addr == l.own })...)
	l.all.Store(&all)
	return 0, l.nomad.Publish(ctx, all)
}
