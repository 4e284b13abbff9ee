package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/simfleet/simfleet/internal/api"
)

// completionTimeout keeps a shell from hanging on a cluster that is down.
const completionTimeout = 2 * time.Second

// addCompletion sets up shell completion for cmd and its subcommands. It reads the
// kind of each argument from the help text: the word after the command's name in Use,
// and the back-quoted word in each flag's usage.
func addCompletion(cmd *cobra.Command) {
	_, takes, _ := strings.Cut(cmd.Use, " ")
	switch word, _, _ := strings.Cut(strings.TrimLeft(takes, "["), " "); {
	case strings.HasPrefix(word, "ID"):
		cmd.ValidArgsFunction = completeSim
	case word == "FILE", strings.HasPrefix(word, "POLICY"):
		cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		// These fail only for a flag that does not exist, or is registered twice.
		switch kind, _ := pflag.UnquoteUsage(flag); kind {
		case "directory":
			_ = cmd.MarkFlagDirname(flag.Name)
		case "file", "path":
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
		}
	})
	for _, child := range cmd.Commands() {
		addCompletion(child)
	}
}

// completeSim offers the newest sims: live ones to cancel, and otherwise ended ones too.
func completeSim(cmd *cobra.Command, args []string, prefix string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	addr, _ := cmd.Flags().GetString("addr")
	const newest = 50
	filter := api.Filter{State: api.AllStates}
	if cmd.Name() == "cancel" {
		filter.State = api.LiveStates
	}
	sims, _, _ := connect(cmd, addr).History(ctx, filter, newest) // a shell has no place for the error
	for _, s := range sims {
		if strings.HasPrefix(s.ID, prefix) {
			ids = append(ids, cobra.CompletionWithDesc(s.ID, string(s.State)))
		}
	}
	slices.Sort(ids)
	return ids, cobra.ShellCompDirectiveNoFileComp
}

// addBuiltIns adds cobra's own commands now, to give them examples too.
func addBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	const bash, zsh = "  source <(simfleet completion bash)", "  source <(simfleet completion zsh)"
	for path, example := range map[string]string{
		"help":                  "  simfleet help run",
		"completion":            bash + "\n" + zsh,
		"completion bash":       bash,
		"completion zsh":        zsh,
		"completion fish":       "  simfleet completion fish | source",
		"completion powershell": "  simfleet completion powershell | Out-String | Invoke-Expression",
	} {
		if cmd, _, err := root.Find(strings.Fields(path)); err == nil {
			cmd.Example = example
		}
	}
}
