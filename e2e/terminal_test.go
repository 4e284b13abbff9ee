package e2e

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/local/devcluster"
)

func TestTheCLIInAShell(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, devcluster.Config{Nodes: 1})

	t.Run("control characters stay text", func(t *testing.T) {
		const name = "red\x1b[31m\a\x7f\u009b\u202e"
		good := harness.File(t, harness.Input(0, "odd_"+name+"=1", `profileset."`+name+`"=gear_haste_rating=1`, `profileset."bad `+name+`"=actions=no_such_`+name))
		bad := harness.File(t, harness.Input(0, "actions+=/no_such_"+name))
		refused := harness.File(t, harness.Input(0, name))
		check := func(program string, args ...string) string {
			out := c.Exec(t, program, args...)
			all := out.Stdout + out.Stderr
			assert.Contains(t, all, "red", args)
			assert.False(t, strings.ContainsFunc(all, func(r rune) bool {
				return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control)
			}), "%v prints %q", args, all)
			return out.Stdout
		}
		for id, file := range map[string]string{"good": good, "bad": bad} {
			job := c.Dispatch(t, file, "id="+id)
			check("simfleet", "run", file, "--id", id)
			check("simfleet", "logs", id)
			var allocID string
			harness.Until(t, "the job has ended", func() bool {
				allocs, _, err := c.Nomad.Jobs().Allocations(job, false, nil)
				require.NoError(t, err)
				if len(allocs) == 0 || allocs[0].TaskStates["follow"] == nil {
					return false
				}
				allocID = allocs[0].ID
				return allocs[0].TaskStates["follow"].State == "dead"
			})
			check("nomad", "alloc", "logs", map[string]string{"good": "-stdout", "bad": "-stderr"}[id], allocID)
		}
		check("simfleet", "status", "bad")
		check("simfleet", "fetch", "bad")
		check("simfleet", "submit", refused)
		check("simfleet", "doctor", "--input", bad)

		var status api.Status
		require.NoError(t, json.Unmarshal([]byte(check("simfleet", "status", "good", "--json")), &status))
		assert.Equal(t, name, status.Result.Top[0].Name, "JSON keeps the name")
	})

	t.Run("the IDs of sims are completed", func(t *testing.T) {
		c.Must(t, "simfleet", "config", "set", "paused", "true")
		for _, id := range []string{"gear", "talents"} {
			c.Must(t, "simfleet", "submit", harness.File(t, harness.Input(1)), "--id", id)
		}
		assert.Equal(t, "gear\tqueued\ngood\tdone\n:4", c.Must(t, "simfleet", "__complete", "status", "g"))
		assert.Equal(t, "gear\tqueued\ntalents\tqueued\n:4", c.Must(t, "simfleet", "__complete", "cancel", ""))
	})
}
