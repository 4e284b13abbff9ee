package bench

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/support/retry"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
	"github.com/simfleet/simfleet/jobs"
)

// bystander is another user, who submits a small sim and asks for a status a few
// times a second, and notes how long each call takes.
type bystander struct {
	*harness.Cluster
	b *testing.B
}

type latencies struct{ submit, status []time.Duration }

// newBystander starts a cluster with the jobs' default memory, on a real S3 server.
func newBystander(b *testing.B, nodes int) bystander {
	return bystander{harness.Start(b, devcluster.Config{Nodes: nodes, OutsideS3: &testenv.SeaweedFS(b).S3Access}), b}
}

func timed(samples *[]time.Duration, call func() error) error {
	began := time.Now()
	err := call()
	*samples = append(*samples, time.Since(began))
	return err
}

// during measures until load returns. Each sim is cancelled again, so that it takes no slot from the load.
func (u bystander) during(load func()) (seen latencies) {
	ctx, input := u.b.Context(), []byte(harness.Input(3, "iterations=20"))
	loaded, loadOver := context.WithCancel(ctx)
	defer loadOver()
	var calls errgroup.Group
	calls.Go(func() error {
		for again := true; again; again = retry.Sleep(loaded, 300*time.Millisecond) {
			id := sim.NewID()
			err := timed(&seen.submit, func() error {
				_, err := u.API.Submit(ctx, api.Submission{ID: id, Options: sim.Options{User: "bystander"}}, input)
				return err
			})
			err = errors.Join(err, timed(&seen.status, func() error {
				_, err := u.API.Status(ctx, id, 0)
				return err
			}))
			if _, cancelErr := u.API.Cancel(ctx, id); err != nil || cancelErr != nil {
				return errors.Join(err, cancelErr)
			}
		}
		return nil
	})
	load()
	loadOver()
	require.NoError(u.b, calls.Wait())
	return seen
}

// idle measures with no load. A new cluster's first submission is left out, because it waits for the cluster to start.
func (u bystander) idle() latencies {
	u.during(func() {})
	return u.during(func() { time.Sleep(8 * time.Second) })
}

// endure reports what a load costs the bystander and the dispatchers, none of which may restart.
func (u bystander) endure(what string, load func()) {
	term, _ := u.AwaitLeader(u.b)
	idle, began := u.idle(), time.Now()
	loaded := u.during(load)
	require.Equal(u.b, term, u.AwaitTerm(u.b, harness.Term{}))
	row(what, "%.0f s; peak memory %.0f MB (goal 400)", time.Since(began).Seconds(), u.peakDispatcherMegabytes())
	compare("  another user's submission / idle", loaded.submit, idle.submit, 3)
	compare("  another user's status call / idle", loaded.status, idle.status, 3)
}

func compare(what string, loaded, idle []time.Duration, goal int) {
	ms := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	row(what, "%.1f (%.1f ms / %.1f ms, medians; longest of %d: %.0f ms; goal %d)",
		ms(median(loaded))/ms(median(idle)), ms(median(loaded)), ms(median(idle)), len(loaded), ms(slices.Max(loaded)), goal)
}

var peakResident = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakDispatcherMegabytes is the most that any replica has held since it started. It needs Linux.
func (u bystander) peakDispatcherMegabytes() (peak float64) {
	tasks, err := u.Server.Tasks()
	require.NoError(u.b, err)
	for _, task := range tasks {
		if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", task.PID)); err == nil && task.Job == jobs.DispatcherID {
			kilobytes, _ := strconv.ParseFloat(string(peakResident.FindSubmatch(status)[1]), 64)
			peak = max(peak, kilobytes/1024)
		}
	}
	return peak
}

// largeInput has that many sets of about that many bytes, and is gzipped.
func largeInput(b *testing.B, sets, bytesPerSet int) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // fails only for an unknown level
	fmt.Fprint(w, harness.Input(0, "iterations=2"))
	for i := range sets {
		fmt.Fprintf(w, "profileset.\"Build %d\"=talents=%0*d\n", i, bytesPerSet-36, i)
	}
	require.NoError(b, w.Close())
	return packed.Bytes()
}

func benchmarkLargeSims(b *testing.B, sims, sets, bytesPerSet int) {
	u, input := newBystander(b, 1), largeInput(b, sets, bytesPerSet)
	u.endure(fmt.Sprintf("%d at once of %d sets, %d MB each", sims, sets, sets*bytesPerSet/1e6), func() {
		var running errgroup.Group
		for range sims {
			running.Go(func() error {
				status, err := u.API.Submit(b.Context(), api.Submission{Options: sim.Options{User: "large"}}, input)
				if err == nil {
					status, err = u.API.Wait(b.Context(), status.ID, 10*time.Second, nil)
				}
				if err == nil && (status.State != sim.Done || status.Result.TotalSets != sets || status.Result.FailedCount > 0) {
					err = fmt.Errorf("sim %s is not whole: %s %s", status.ID, status.State, status.Reason)
				}
				return err
			})
		}
		require.NoError(b, running.Wait())
	})
}

func BenchmarkOverloadOneMillion(b *testing.B)   { benchmarkLargeSims(b, 1, 1_000_000, 250) }
func BenchmarkOverloadTenLarge(b *testing.B)     { benchmarkLargeSims(b, 10, 100_000, 850) }
func BenchmarkOverloadFourMillions(b *testing.B) { benchmarkLargeSims(b, 4, 1_000_000, 250) }

// submitSmall hands in the sim with that number, as one of 50 users.
func (u bystander) submitSmall(number int) error {
	submission := api.Submission{ID: fmt.Sprint("sim-", number), Options: sim.Options{User: fmt.Sprint("user-", number%50)}}
	_, err := u.API.Submit(u.b.Context(), submission, []byte(harness.Input(3, "iterations=20")))
	return err
}

// crowd has that many clients, with a connection each, repeat a call until ctx ends or the call returns false.
func crowd(ctx context.Context, clients int, call func(client *http.Client, number int) (again bool, err error)) (wait func() error) {
	var group errgroup.Group
	for number := range clients {
		group.Go(func() (err error) {
			client := &http.Client{Transport: &http.Transport{}}
			defer client.CloseIdleConnections()
			for again := true; again && err == nil && ctx.Err() == nil; {
				again, err = call(client, number)
			}
			return err
		})
	}
	return group.Wait
}

// get reads an answer, and returns how many JSON objects it has, at any depth.
func get(client *http.Client, url string) (objects int, err error) {
	response, err := client.Get(url)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("%s answered %s", url, response.Status)
	}
	for data := make([]byte, 32<<10); err == nil; {
		var n int
		n, err = response.Body.Read(data)
		objects += bytes.Count(data[:n], []byte("}"))
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return objects, err
}

func BenchmarkOverloadListing(b *testing.B) {
	const sims, clients, listsEach = 7000, 300, 5
	u := newBystander(b, 0)
	var submitting errgroup.Group
	submitting.SetLimit(16)
	for number := range sims {
		submitting.Go(func() error { return u.submitSmall(number) })
	}
	require.NoError(b, submitting.Wait())
	u.endure(fmt.Sprintf("%d clients list %d sims, %d times each", clients, sims, listsEach), func() {
		lists := make([]int, clients)
		require.NoError(b, crowd(b.Context(), clients, func(client *http.Client, number int) (bool, error) {
			// A queued sim is two objects: itself and its options.
			objects, err := get(client, u.Addrs()[number%len(u.Addrs())]+"/v1/sims")
			if err == nil && objects < 2*sims {
				err = fmt.Errorf("a list has only %d sims", objects/2)
			}
			lists[number]++
			return lists[number] < listsEach, err
		})())
	})
}

func BenchmarkOverloadSubmissions(b *testing.B) {
	const sims, perSecond, clients = 2000, 100, 300
	u := newBystander(b, 2)
	idle := u.idle()
	require.NoError(b, u.submitSmall(0))
	var accepted atomic.Int64
	watching, stopWatching := context.WithCancel(b.Context())
	// Half follow a sim as the CLI does, and half poll as the queue page does.
	wait := crowd(watching, clients, func(client *http.Client, number int) (bool, error) {
		addr := u.Addrs()[number/2%len(u.Addrs())]
		next := time.Now().Add(time.Duration(1+number%2) * time.Second)
		defer func() { retry.Sleep(watching, time.Until(next)) }()
		if number%2 == 0 {
			_, err := get(client, fmt.Sprintf("%s/v1/sims/sim-%d?wait=1s", addr, accepted.Load()))
			return true, err
		}
		_, queueErr := get(client, addr+"/v1/queue")
		_, listErr := get(client, addr+"/v1/sims?limit=100")
		return true, errors.Join(queueErr, listErr)
	})
	took, began := make([][]time.Duration, sims), time.Now()
	var submitting errgroup.Group
	for i := range sims {
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / perSecond)))
		submitting.Go(func() error {
			err := timed(&took[i], func() error { return u.submitSmall(i + 1) })
			if err == nil {
				accepted.Store(int64(i + 1))
			}
			return err
		})
	}
	require.NoError(b, submitting.Wait())
	stopWatching()
	require.NoError(b, wait())
	row(fmt.Sprintf("%d sims at %d a second, %d clients watching", sims, perSecond, clients), "peak memory %.0f MB", u.peakDispatcherMegabytes())
	compare("  submission / idle", slices.Concat(took...), idle.submit, 5)
}
