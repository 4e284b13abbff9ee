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
		plain("paused", &s.Paused, cty.Bool, nil),
		whole("overcommit", &s.Overcommit, 0, 1000),
		duration("chunk_duration", &s.ChunkDuration, time.Second, time.Hour),
		whole("rollout", &s.Rollout, 0, 100),
		plain("stages", &s.Stages, cty.List(cty.Number), checkStages),
		duration("backlog_goal", &s.BacklogGoal, time.Minute, 10*day),
		duration("stall_timeout", &s.StallTimeout, time.Second, day),
		duration("retention", &s.Retention, time.Second, 36500*day),
		plain("allow_armory", &s.AllowArmory, cty.Bool, nil),
		whole("max_input_mb", &s.MaxInputMB, 1, 2047),
		whole("max_sets", &s.MaxSets, 1, 2_000_000),
		whole("max_include_depth", &s.MaxIncludeDepth, 1, 100),
		whole("max_log_kb", &s.MaxLogKB, 1, 1<<20),
		plain("default_tier", &s.DefaultTier, cty.String, nil),
	}
}

func (t *Tier) fields() []field {
	const unbounded = 1 << 50
	return []field{
		whole("share", &t.Share, 1, 1000),
		duration("start_goal", &t.StartGoal, time.Second, 24*time.Hour),
		duration("finish_goal", &t.FinishGoal, 0, 240*time.Hour),
		whole("max_running_per_user", &t.MaxRunningPerUser, 0, unbounded),
		whole("max_sims_per_user", &t.MaxSimsPerUser, 0, unbounded),
		whole("max_sims", &t.MaxSims, 0, unbounded),
		whole("max_sets", &t.MaxSets, 0, unbounded),
		whole("max_iterations", &t.MaxIterations, 0, unbounded),
	}
}

// plain binds a value whose Go and HCL forms correspond. check may be nil.
func plain[T any](name string, target *T, kind cty.Type, check func(T) error) field {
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

func whole(name string, target *int, least, most int) field {
	return plain(name, target, cty.Number, func(n int) error {
		if n < least || n > most {
			return fmt.Errorf("it must be from %d to %d", least, most)
		}
		return nil
	})
}

func duration(name string, target *time.Duration, least, most time.Duration) field {
	text := target.String()
	return plain(name, &text, cty.String, func(text string) error {
		d, err := time.ParseDuration(text)
		if err != nil || d < least || d > most {
			return fmt.Errorf(`it must be a duration such as "30s" or "48h", from %s to %s`, least, most)
		}
		*target = d
		return nil
	})
}

func checkStages(stages []float64) error {
	for i, stage := range stages {
		if stage < 0.001 || stage > 100 || slices.ContainsFunc(stages[:i], func(earlier float64) bool { return earlier <= stage }) {
			return errors.New("it must list target errors in percent that fall, such as [1, 0.2, 0.05]")
		}
	}
	return nil
}
