package e2e

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// jsonOutcome is what `run --json` and `wait --json` print, as docs/automation.md describes it.
type jsonOutcome struct {
	Outcome, Error, Hint, ID string
	ExitCode                 int             `json:"exit_code"`
	StandIn                  json.RawMessage `json:"stand_in"`
	Earlier                  bool
	Winner                   *api.Winner
	Result                   *ranking.Summary
	Status                   *api.Status
}

// expectOutcome runs simfleet with --json. want is the outcome, the exit code and stand_in.
func expectOutcome(t *testing.T, shell harness.Shell, want string, args ...string) jsonOutcome {
	t.Helper()
	out := shell.Exec(t, "simfleet", append(args, "--json")...)
	o := decoded[jsonOutcome](t, out.Stdout)
	require.Equal(t, want, fmt.Sprintf("%s %d %s", o.Outcome, out.Code, o.StandIn), out.Stderr)
	require.Equal(t, out.Code, o.ExitCode)
	require.NotContains(t, out.Stdout+out.Stderr, "s3cret")
	return o
}

// hookReceiver keeps the webhooks that it gets, and answers 503 while it is down.
type hookReceiver struct {
	*httptest.Server
	mu    sync.Mutex
	down  bool
	posts []receivedHook
}

type receivedHook struct {
	api.Event
	id string
}

// newHookReceiver returns one that checks each POST against the cluster's key.
func newHookReceiver(t *testing.T, publicKey string) *hookReceiver {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(publicKey, "whpk_"))
	require.NoError(t, err)
	r := &hookReceiver{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, err := io.ReadAll(req.Body)
		if err != nil {
			return // the leader has stopped
		}
		post, stamp := receivedHook{id: req.Header.Get("webhook-id")}, req.Header.Get("webhook-timestamp")
		signature, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(req.Header.Get("webhook-signature"), "v1a,"))
		assert.True(t, ed25519.Verify(key, []byte(post.id+"."+stamp+"."+string(body)), signature), "the signature")
		seconds, _ := strconv.ParseInt(stamp, 10, 64)
		assert.WithinDuration(t, time.Now(), time.Unix(seconds, 0), 5*time.Minute)
		assert.NoError(t, json.Unmarshal(body, &post.Event))
		assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte("http://"+req.Host+req.RequestURI))), post.Data.URLHash)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.posts = append(r.posts, post); r.down {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *hookReceiver) setDown(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = down
}

// await returns the webhooks of a sim, once there are at least n.
func (r *hookReceiver) await(t *testing.T, id string, n int) (posts []receivedHook) {
	t.Helper()
	harness.Until(t, "the webhooks of "+id+" have come", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		posts = slices.DeleteFunc(slices.Clone(r.posts), func(post receivedHook) bool { return post.Data.ID != id })
		return len(posts) >= n
	})
	return posts
}

func awaitDelivery(t *testing.T, c *harness.Cluster, id string, holds func(api.Delivery) bool) api.Delivery {
	t.Helper()
	var status api.Status
	harness.Until(t, "the status of "+id+" tells of its webhook", func() bool {
		status, _ = c.API.Status(t.Context(), id, 0)
		return status.Webhook != nil && holds(*status.Webhook)
	})
	return *status.Webhook
}

func TestAutomation(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, devcluster.Config{Nodes: 1})
	receiver := newHookReceiver(t, c.Must(t, "simfleet", "webhook-key"))
	hook, input := receiver.URL+"/hook?token=s3cret", harness.File(t, harness.Input(2, "iterations=2000"))

	refused := expectOutcome(t, c.Shell, "refused 2 null", "run", input, "--webhook", hook)
	require.Contains(t, refused.Error, "webhook_hosts")
	c.Must(t, "simfleet", "config", "set", "webhook_hosts", fmt.Sprintf("[%q]", receiver.Listener.Addr()))

	t.Run("done", func(t *testing.T) {
		o := expectOutcome(t, c.Shell, "done 0 true", "run", input, "--id", "done", "--label", "nightly", "--webhook", hook)
		assert.Equal(t, "Set 2", o.Winner.Name)
		assert.Len(t, o.Result.Top, 2)
		post := receiver.await(t, "done", 1)[0]
		assert.Equal(t, "sim.done", post.Type)
		assert.Equal(t, "nightly", post.Data.Label)
		assert.Equal(t, o.Winner, post.Data.Winner)
		assert.Equal(t, new(true), post.Data.StandIn)
	})

	t.Run("the stand-in is forbidden", func(t *testing.T) {
		dir := t.TempDir()
		o := expectOutcome(t, c.Shell, "stand_in 1 true", "run", input, "--id", "done", "--no-stand-in", "--out", dir)
		assert.True(t, o.Earlier)
		assert.True(t, o.Winner == nil && o.Result == nil && o.Status.Result == nil, "it shows no numbers")
		for _, args := range [][]string{{"wait"}, {"fetch", "--out", dir}} {
			out := c.Exec(t, "simfleet", append(args, "done", "--no-stand-in")...)
			assert.Equal(t, harness.Output{Code: 1, Stderr: out.Stderr}, out)
		}
		files, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, files)

		disguised := filepath.Join(dir, "simc")
		require.NoError(t, os.Symlink(testenv.Binary(t, "simc-standin"), disguised))
		expectOutcome(t, c.Shell, "stand_in 2 true", "run", input, "--dev", "--no-stand-in", "--simc", disguised)
		for _, path := range []string{dir, t.TempDir()} {
			expectOutcome(t, harness.Shell{Vars: []string{"PATH=" + path}}, "stand_in 2 true", "run", input, "--dev", "--no-stand-in")
		}
	})

	t.Run("failed, from a dispatch", func(t *testing.T) {
		job := c.Dispatch(t, harness.File(t, harness.Input(0, "actions=no_such_spell")), "id=bad", "webhook="+hook)
		o := expectOutcome(t, c.Shell, "failed 1 null", "wait", job)
		post := receiver.await(t, "bad", 1)[0]
		assert.Equal(t, "sim.failed", post.Type)
		assert.Contains(t, post.Data.Reason, "no_such_spell")
		assert.Contains(t, o.Error, post.Data.Reason)
	})

	t.Run("timed out, cancelled and retried", func(t *testing.T) {
		c.Must(t, "simfleet", "config", "set", "paused", "true")
		c.Must(t, "simfleet", "submit", input, "--id", "slow", "--webhook", hook)
		o := expectOutcome(t, c.Shell, "timed_out 4 null", "wait", "slow", "--timeout", "300ms")
		assert.Contains(t, o.Hint, "simfleet wait slow")
		assert.False(t, c.Status(t, "slow").State.Ended())
		c.Must(t, "simfleet", "cancel", "slow")
		expectOutcome(t, c.Shell, "cancelled 1 null", "wait", "slow")
		cancelled := receiver.await(t, "slow", 1)[0]
		assert.Equal(t, "sim.cancelled", cancelled.Type)

		c.Must(t, "simfleet", "config", "set", "paused", "false")
		c.Must(t, "simfleet", "retry", "slow")
		harness.Until(t, "the retry's webhook has come", func() bool {
			return slices.ContainsFunc(receiver.await(t, "slow", 2), func(post receivedHook) bool {
				return post.Type == "sim.done" && post.Data.Retries == 1 && post.id != cancelled.id
			})
		})
	})

	t.Run("the recipe for CI", func(t *testing.T) {
		out := checkActionList(t, c.Vars, "gear_intellect=1000", "--no-stand-in=false")
		assert.Zero(t, out.Code, out.Stderr)
		out = checkActionList(t, c.Vars, "gear_intellect=1000")
		assert.Equal(t, 1, out.Code)
		assert.Contains(t, out.Stderr, "ran on the stand-in engine")
		out = checkActionList(t, c.Vars, "standin_build=other", "--no-stand-in=false")
		assert.Equal(t, 2, out.Code)
		assert.Contains(t, out.Stderr, "one build")
	})

	t.Run("a change of leader", func(t *testing.T) {
		receiver.setDown(true)
		c.Must(t, "simfleet", "run", input, "--id", "later", "--webhook", hook)
		assert.Contains(t, awaitDelivery(t, c, "later", func(d api.Delivery) bool { return d.Tries > 0 }).Error, "503")
		term, leader := c.AwaitLeader(t)
		require.True(t, leader.Signal(syscall.SIGTERM))
		leader.AwaitEnd(t)
		receiver.setDown(false)
		c.AwaitTerm(t, term)

		delivery := awaitDelivery(t, c, "later", func(d api.Delivery) bool { return d.State == api.Delivered })
		posts := receiver.await(t, "later", 2)
		for _, post := range posts {
			assert.Equal(t, receivedHook{posts[0].Event, delivery.ID}, post)
		}
		assert.Regexp(t, `Webhook +delivered after \d+ tries`, c.Must(t, "simfleet", "status", "later"))
	})
}

// checkActionList runs the recipe on a reference, and on a candidate that has one more line.
func checkActionList(t *testing.T, vars []string, line string, flags ...string) harness.Output {
	t.Helper()
	path := "PATH=" + filepath.Dir(testenv.Binary(t, "simfleet")) + string(filepath.ListSeparator) + os.Getenv("PATH")
	// The tolerance is far beyond the error, so that luck cannot fail an equal candidate.
	shell := harness.Shell{Vars: slices.Concat(vars, []string{path, "TOLERANCE=2"})}
	files := []string{harness.File(t, harness.Input(0)), harness.File(t, harness.Input(0, line))}
	return shell.Exec(t, filepath.Join(testenv.Root(t), "examples", "check-action-list.sh"), append(files, flags...)...)
}

func TestTheRecipeForCIFailsAWorseCandidateOnAThrowawayCluster(t *testing.T) {
	t.Parallel()
	temp := t.TempDir()
	vars := []string{"SIMFLEET_ADDR=", "NOMAD_ADDR=", "TMPDIR=" + temp, "SIMC=" + testenv.Binary(t, "simc-standin")}
	out := checkActionList(t, vars, "gear_intellect=500", "--no-stand-in=false")
	assert.Equal(t, 5, out.Code, out.Stderr)
	assert.Contains(t, out.Stdout, "gear_intellect=500")
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left)
}
