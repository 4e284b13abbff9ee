// Package settings holds what an operator can change while sims run, and its
// HCL form, which is kept in Consul KV.
package settings

import (
	"slices"
	"time"
)

// HighestMaxInputMB is the most that MaxInputMB can be set to: just under 2 GiB.
const HighestMaxInputMB = 2047

// Settings tune the dispatcher. The zero value is not usable: start from
// Default or Parse.
type Settings struct {
	// Overcommit is the chunks kept pending in Nomad, in percent of the slots.
	Overcommit int
	// ChunkDuration is how long a chunk should run.
	ChunkDuration time.Duration
	// Paused stops new chunks. Running ones finish, and sims are still accepted.
	Paused bool
	// Rollout is the percentage of new sims that are cut into chunks.
	Rollout int
	// Stages, if any, are fixed target errors for the rounds of a smart sim, in
	// percent. They replace the default race, which pools each set's samples over its
	// rounds.
	Stages []float64
	// BacklogGoal caps a sim's deadline when the pool is sized, even if its tier would
	// allow it longer. Many nodes for a short time cost the same as one for a long
	// time.
	BacklogGoal time.Duration
	// StallTimeout is how long SimC may make no progress.
	StallTimeout time.Duration
	// Retention is how long an ended sim's files are kept in S3.
	Retention   time.Duration
	AllowArmory bool
	// Reuse is the default for sims that say nothing about it.
	Reuse bool
	// WebhookHosts are the only hosts that a sim's webhook may name.
	WebhookHosts []string

	MaxInputMB      int
	MaxSets         int
	MaxIncludeDepth int
	MaxLogKB        int

	DefaultTier string
	Tiers       []Tier
}

// Tier is a class of users. A limit of 0 is no limit.
type Tier struct {
	Name string
	// Share is the tier's weight when tiers compete for slots.
	Share     int
	StartGoal time.Duration
	// FinishGoal, if set, caps the time that a sim of any size should take.
	FinishGoal time.Duration

	MaxRunningPerUser int
	MaxSimsPerUser    int
	MaxSims           int
	MaxSets           int
	// MaxIterations bounds a sim's expected iterations over all its sets.
	MaxIterations int
	// DailyNodeSeconds is each user's budget for one day in UTC. Once it is spent, their new sims are refused.
	DailyNodeSeconds int
}

// Default returns the settings of a new cluster.
func Default() Settings {
	premium := defaultTier("premium")
	premium.Share, premium.StartGoal, premium.FinishGoal = 9, 10*time.Second, 5*time.Minute
	return Settings{
		Overcommit:      20,
		ChunkDuration:   30 * time.Second,
		Rollout:         100,
		BacklogGoal:     15 * time.Minute,
		StallTimeout:    2 * time.Minute,
		Retention:       30 * 24 * time.Hour,
		MaxInputMB:      256,
		MaxSets:         1_000_000,
		MaxIncludeDepth: 16,
		MaxLogKB:        1024,
		DefaultTier:     "public",
		Tiers:           []Tier{premium, defaultTier("public")},
	}
}

func defaultTier(name string) Tier {
	return Tier{Name: name, Share: 1, StartGoal: 4 * time.Minute, MaxRunningPerUser: 100, MaxSimsPerUser: 2000, MaxSims: 20_000}
}

// Tier returns the named tier. For an unknown name, such as that of a tier
// removed while its sims ran, it returns the default tier and false.
func (s Settings) Tier(name string) (Tier, bool) {
	if i := s.tierIndex(name); i >= 0 {
		return s.Tiers[i], true
	}
	return s.Tiers[s.tierIndex(s.DefaultTier)], false
}

func (s Settings) tierIndex(name string) int {
	return slices.IndexFunc(s.Tiers, func(t Tier) bool { return t.Name == name })
}

// TierNames lists the tiers in order.
func (s Settings) TierNames() []string {
	var names []string
	for _, t := range s.Tiers {
		names = append(names, t.Name)
	}
	return names
}

// Deadline is how long after its submission a sim should end, given the time
// that it would take on one node.
func (t Tier) Deadline(alone time.Duration) time.Duration {
	if t.FinishGoal > 0 {
		return min(t.StartGoal+alone, t.FinishGoal)
	}
	return t.StartGoal + alone
}
