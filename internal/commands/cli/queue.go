package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
)

func newQueue() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "queue",
		Short:   "Show the backlog, the slots and the waits of each tier",
		Example: "  simfleet queue\n  simfleet queue --json",
		Args:    cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return clientCommand(cmd, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		queue, err := client.Queue(cmd.Context())
		return printAnswer(cmd, *asJSON, queue, err, printQueue)
	})
}

func printQueue(w io.Writer, q api.Queue) {
	fmt.Fprintf(w, "%d of %s %s busy and %s pending.\n", q.BusySlots, english.Plural(q.Slots, "slot", ""),
		english.PluralWord(q.BusySlots, "is", "are"), english.Plural(q.PendingChunks, "chunk is", "chunks are"))
	for _, alarm := range q.Alarms {
		fmt.Fprintf(w, "Trouble: %s.\n", alarm)
	}
	if q.Paused {
		fmt.Fprintln(w, "The queue is paused: `simfleet config set paused false` resumes it.")
	} else {
		fmt.Fprintf(w, "The tiers' goals need %s.\n", english.Plural(q.NodesNeeded, "node", ""))
	}
	for _, node := range q.SetAside {
		fmt.Fprintf(w, "The node %s has been set aside for %s: %s.\n", node.Name, q.Time.Sub(node.Since).Round(time.Second), node.Reason)
	}
	fmt.Fprintln(w, "\nTIER\tWAITING\tRUNNING\tSLOTS\tBACKLOG\tLONGEST WAIT\tLAST STARTS IN\tSTART GOAL")
	for _, t := range q.Tiers {
		expected := seconds(t.ExpectedWaitSeconds).String()
		if t.Waiting > 0 && (q.Paused || q.Slots == 0) {
			expected = "unknown"
		}
		fmt.Fprintf(w, "%s\t%d\t%d\t%d\t%s\t%s\t%s\t%s\n", t.Name, t.Waiting, t.Running, t.BusySlots,
			seconds(t.BacklogSeconds), seconds(t.LongestWaitSeconds), expected, seconds(t.StartGoalSeconds))
	}
}

func seconds(s float64) time.Duration {
	return time.Duration(s * float64(time.Second)).Round(time.Second)
}
