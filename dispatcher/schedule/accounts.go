package schedule

import (
	"maps"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// accounts counts the live sims of each tier and user, to enforce the tiers' limits.
type accounts struct {
	settings settings.Settings
	tiers    map[string]*tierAccount
	// active counts the sims of all users that are allowed to run.
	active int
}

type tierAccount struct {
	settings.Tier
	users map[string]*userAccount
	sims  int
}

type userAccount struct {
	name string
	tier *tierAccount
	// waiting are the sims that the limit on running sims holds back, oldest first.
	waiting []*simState
	// sims counts the user's live sims, active those allowed to run, and attempts their live attempts.
	sims, active, attempts int
}

func (a *accounts) configure(cfg settings.Settings) {
	a.settings = cfg
	for name, t := range a.tiers {
		t.Tier, _ = cfg.Tier(name)
	}
}

// tier returns a tier's account, which it opens on first use.
func (a *accounts) tier(name string) *tierAccount {
	t := a.tiers[name]
	if t == nil {
		cfg, _ := a.settings.Tier(name)
		t = &tierAccount{Tier: cfg, users: map[string]*userAccount{}}
		a.tiers[name] = t
	}
	return t
}

// users lists all users in a stable order.
func (a *accounts) users() []*userAccount {
	var all []*userAccount
	for _, name := range slices.Sorted(maps.Keys(a.tiers)) {
		t := a.tiers[name]
		for _, name := range slices.Sorted(maps.Keys(t.users)) {
			all = append(all, t.users[name])
		}
	}
	return all
}

// addSim counts a sim with the given options, and returns its user's account.
func (a *accounts) addSim(o sim.Options) *userAccount {
	t := a.tier(o.Tier)
	u := t.users[o.User]
	if u == nil {
		u = &userAccount{name: o.User, tier: t}
		t.users[u.name] = u
	}
	t.sims++
	u.sims++
	return u
}

// activate allows a sim to run.
func (a *accounts) activate(st *simState) {
	st.active = true
	st.user.active++
	a.active++
}

// deactivate frees the place of an active sim that has ended.
func (a *accounts) deactivate(st *simState) {
	st.active = false
	st.user.active--
	a.active--
}

// removeSim undoes addSim. A user's account closes with their last sim.
func (u *userAccount) removeSim() {
	u.tier.sims--
	if u.sims--; u.sims == 0 {
		delete(u.tier.users, u.name)
	}
}

// takeWaiting removes and returns the oldest waiting sim, or nil if there is none
// or the user may run no more.
func (u *userAccount) takeWaiting() *simState {
	if limit := u.tier.MaxRunningPerUser; len(u.waiting) == 0 || limit != 0 && u.active >= limit {
		return nil
	}
	st := u.waiting[0]
	u.waiting = u.waiting[1:]
	return st
}
