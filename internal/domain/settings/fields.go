package settings

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/gocty"
)

// field is one attribute of the HCL form, bound to a value.
type field struct {
	name string
	get  func() cty.Value
	set  func(cty.Value) error
}

func (s *Settings) fields() []field {
	const day = 24 * time.Hour
	return []field{
		valueField("paused", &s.Paused, cty.Bool, nil),
		intField("overcommit", &s.Overcommit, 0, 1000),
		durationField("chunk_duration", &s.ChunkDuration, time.Second, time.Hour),
		intField("rollout", &s.Rollout, 0, 100),
		valueField("stages", &s.Stages, cty.List(cty.Number), checkStages),
		durationField("backlog_goal", &s.BacklogGoal, time.Minute, 10*day),
		durationField("stall_timeout", &s.StallTimeout, time.Second, day),
		durationField("retention", &s.Retention, time.Second, 36500*day),
		valueField("allow_armory", &s.AllowArmory, cty.Bool, nil),
		valueField("reuse", &s.Reuse, cty.Bool, nil),
		valueField("webhook_hosts", &s.WebhookHosts, cty.List(cty.String), checkWebhookHosts),
		intField("max_input_mb", &s.MaxInputMB, 1, HighestMaxInputMB),
		intField("max_sets", &s.MaxSets, 1, 2_000_000),
		intField("max_include_depth", &s.MaxIncludeDepth, 1, 100),
		intField("max_log_kb", &s.MaxLogKB, 1, 1<<20),
		valueField("default_tier", &s.DefaultTier, cty.String, nil),
	}
}

func (t *Tier) fields() []field {
	const unbounded = 1 << 50
	return []field{
		intField("share", &t.Share, 1, 1000),
		durationField("start_goal", &t.StartGoal, time.Second, 24*time.Hour),
		durationField("finish_goal", &t.FinishGoal, 0, 240*time.Hour),
		intField("max_running_per_user", &t.MaxRunningPerUser, 0, unbounded),
		intField("max_sims_per_user", &t.MaxSimsPerUser, 0, unbounded),
		intField("max_sims", &t.MaxSims, 0, unbounded),
		intField("max_sets", &t.MaxSets, 0, unbounded),
		intField("max_iterations", &t.MaxIterations, 0, unbounded),
		intField("daily_node_seconds", &t.DailyNodeSeconds, 0, unbounded),
	}
}

// valueField binds a value whose Go and HCL forms correspond. check may be nil.
func valueField[T any](name string, target *T, kind cty.Type, check func(T) error) field {
	return field{
		name: name,
		get: func() cty.Value {
			value, _ := gocty.ToCtyValue(*target, kind) // kind is T's own
			if value.IsNull() {
				return cty.EmptyTupleVal
			}
			return value
		},
		set: func(value cty.Value) error {
			var next T
			value, err := convert.Convert(value, kind)
			if err == nil {
				err = gocty.FromCtyValue(value, &next)
			}
			if err == nil && check != nil {
				err = check(next)
			}
			if err == nil {
				*target = next
			}
			return err
		},
	}
}

func intField(name string, target *int, minimum, maximum int) field {
	return valueField(name, target, cty.Number, func(n int) error {
		if n < minimum || n > maximum {
			return fmt.Errorf("it must be from %d to %d", minimum, maximum)
		}
		return nil
	})
}

func durationField(name string, target *time.Duration, minimum, maximum time.Duration) field {
	text := target.String()
	return valueField(name, &text, cty.String, func(text string) error {
		d, err := time.ParseDuration(text)
		if err != nil || d < minimum || d > maximum {
			return fmt.Errorf(`it must be a duration such as "30s" or "48h", from %s to %s`, minimum, maximum)
		}
		*target = d
		return nil
	})
}

// The range of a stage's target error, in percent.
const (
	minStageError = 0.001
	maxStageError = 100.0
)

func checkStages(stages []float64) error {
	for i, stage := range stages {
		if stage < minStageError || stage > maxStageError || slices.ContainsFunc(stages[:i], func(earlier float64) bool { return earlier <= stage }) {
			return errors.New("it must list target errors in percent that fall, such as [1, 0.2, 0.05]")
		}
	}
	return nil
}
