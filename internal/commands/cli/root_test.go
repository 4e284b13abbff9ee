package cli

import (
	"context"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

func run(t *testing.T, args ...string) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	code = Run(t.Context(), args, nil, &out, &errs)
	return code, out.String(), errs.String()
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		eachCommand(child, visit)
	}
}

func TestEveryHelpHasExamplesThatParse(t *testing.T) {
	// An example ends at the shell's syntax, or at a remark that stands apart.
	example := regexp.MustCompile(`(?m)(?:^ +|\(|&& )simfleet ((?:\$\([^)]*\)|[^ |&>)\n]| [^ |&>)\n$]| \$\([^)]*\)| \$)+)`)
	substitution := regexp.MustCompile(`\$\([^)]*\)`)
	eachCommand(newRoot(io.Discard, io.Discard), func(cmd *cobra.Command) {
		code, help, _ := run(t, append(strings.Fields(cmd.CommandPath())[1:], "--help")...)
		require.Zero(t, code)
		assert.Contains(t, help, "Examples:", cmd.CommandPath())
		assert.Contains(t, cmd.Example, cmd.CommandPath())
		for _, match := range example.FindAllStringSubmatch(cmd.Example, -1) {
			shown, args, err := newRoot(io.Discard, io.Discard).Find(strings.Fields(substitution.ReplaceAllString(match[1], "X")))
			require.NoError(t, err, match[0])
			require.NoError(t, shown.ParseFlags(args), match[0])
			assert.NoError(t, shown.ValidateArgs(shown.Flags().Args()), match[0])
		}
	})
}

func TestAMisspeltSubcommandIsBadUsage(t *testing.T) {
	code, _, stderr := run(t, "config", "sett")
	assert.Equal(t, exitUsage, code)
	assert.Contains(t, stderr, `"sett"`)
}

func TestVersion(t *testing.T) {
	for _, arg := range []string{"version", "--version"} {
		_, stdout, _ := run(t, arg)
		assert.Regexp(t, `^simfleet \S+ \w+/\w+ go\S+.*\n$`, stdout)
	}
}

func TestRunTakesDevsFlagsOnlyWithDev(t *testing.T) {
	newDev().Flags().VisitAll(func(flag *pflag.Flag) {
		code, _, stderr := run(t, "run", "gear.simc", "--"+flag.Name+"=1")
		assert.Equal(t, exitUsage, code)
		assert.Contains(t, stderr, "--"+flag.Name+" only applies with --dev")
	})
}

func TestDevsBadFlagsAreBadUsage(t *testing.T) {
	for want, flags := range map[string][]string{
		"/no/such/simc": {"--simc", "/no/such/simc"},
		"--nodes -1":    {"--simc", "sh", "--nodes", "-1"},
		"--threads -1":  {"--simc", "sh", "--threads", "-1"},
		"1 or more":     {"--simc", "sh", "--nodes", "-1", "--autoscale"},
	} {
		code, _, stderr := run(t, append([]string{"dev", "--dir", t.TempDir()}, flags...)...)
		assert.Equal(t, exitUsage, code)
		assert.Contains(t, stderr, want)
	}
}

func TestAdviceAllowsForAClusterThatHasEnded(t *testing.T) {
	failed := notDoneError(api.Status{ID: "gear", State: sim.Failed, Reason: "no actor"})
	assert.ErrorContains(t, adjustHintForDev(failed, ""), "no actor")
	assert.NotContains(t, adjustHintForDev(failed, "").Error(), "simfleet logs")
	assert.ErrorContains(t, adjustHintForDev(failed, "my sims"), "`simfleet dev --dir 'my sims'` runs, `simfleet logs gear`")
}

func TestCtrlCEndsAWaitForStdin(t *testing.T) {
	silent, keyboard := io.Pipe()
	defer keyboard.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(keyboard, "mage=Half\n") // It returns once the command reads.
		interrupt()
	}()
	assert.Equal(t, exitFailed, Run(ctx, []string{"submit", "-"}, silent, io.Discard, io.Discard))
}

func TestFilesAreCompletedWhereTheyAreTaken(t *testing.T) {
	const files, nothing, directories = ":0\n", ":4\n", ":16\n"
	for line, want := range map[string]string{
		"run": files, "submit": files, "plan": files, "upload": files, "policy check": files, "policy preview": files,
		"run --simc": files, "config set --file": files, "doctor --input": files,
		"run --out": directories, "dev --dir": directories,
		"run --iterations": nothing, "queue": nothing, "wait gear": nothing,
	} {
		_, stdout, _ := run(t, append(strings.Fields("__complete "+line), "")...)
		assert.Equal(t, want, stdout, line)
	}
}

func TestOutputEscapesAllButTabsAndLineBreaks(t *testing.T) {
	const text, want = "±\t日本\x1b[2J\r\u009b\u202e\x7f\xff\n", "±\t日本" + `\x1b[2J\r\u009b\u202e\u007f` + "\ufffd\n"
	for cut := range len(text) {
		var got strings.Builder
		out := &safeWriter{raw: &got}
		for _, part := range []string{text[:cut], text[cut:]} {
			n, err := io.WriteString(out, part)
			require.NoError(t, err)
			require.Len(t, part, n)
		}
		assert.Equal(t, want, got.String(), "cut at %d", cut)
	}
}

func TestOutputLeavesCompletionScriptsAlone(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		var want strings.Builder
		root := newRoot(&want, io.Discard)
		root.SetArgs([]string{"completion", shell})
		require.NoError(t, root.Execute())
		_, got, _ := run(t, "completion", shell)
		assert.Equal(t, want.String(), got)
	}
}

func TestTheBarsTextFitsByColumns(t *testing.T) {
	for columns, want := range []string{"", "a", "a", "a日", "a日e\u0301", "a日e\u0301"} {
		assert.Equal(t, want, truncateToWidth("a日e\u0301", columns))
	}
}
