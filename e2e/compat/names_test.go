package compat

// This file finds each kind of name in surfaceFile.

import (
	"go/scanner"
	"go/token"
	"io"
	"net/http"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"

	"github.com/simfleet/simfleet/e2e/harness"
)

var (
	helpFlag    = regexp.MustCompile(`^ +(?:(-\w), )?(--[\w-]+)( \S)?`)
	helpCommand = regexp.MustCompile(`^  ([a-z][\w-]*) `)
)

// commandsAndFlags reads the help of a command, and of all commands below it.
func commandsAndFlags(t *testing.T, v version, command ...string) []string {
	t.Helper()
	name := strings.Join(append([]string{"simfleet"}, command...), " ")
	names := []string{"command " + name}
	help := harness.Shell{}.Must(t, v.binary, slices.Concat(command, []string{"--help"})...)
	_, sections, found := strings.Cut(help, "Usage:\n")
	require.True(t, found, "the help of %s has no usage:\n%s", name, help)

	heading := "Usage:"
	for line := range strings.SplitSeq(sections, "\n") {
		switch {
		case strings.HasSuffix(line, ":") && !strings.HasPrefix(line, " "):
			heading = line
		case heading == "Usage:" || heading == "Aliases:" || heading == "Examples:":
		case strings.HasSuffix(heading, "Flags:"):
			names = append(names, flagNames(name, line)...)
		default: // Every other heading is that of a group of commands.
			if match := helpCommand.FindStringSubmatch(line); match != nil {
				names = append(names, commandsAndFlags(t, v, slices.Concat(command, match[1:])...)...)
			}
		}
	}
	return names
}

// flagNames returns the long and short form of the flag on a line of help. Both
// say whether it takes a value, since a change in that would break its callers.
func flagNames(command, line string) (names []string) {
	match := helpFlag.FindStringSubmatch(line)
	if match == nil {
		return nil
	}
	short, long, value := match[1], match[2], ""
	if match[3] != "" {
		value = " VALUE"
	}
	if short != "" {
		names = append(names, "flag "+command+" "+short+value)
	}
	return append(names, "flag "+command+" "+long+value)
}

func jobspecVariables(t *testing.T, v version) (names []string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(v.source, "jobs", "*.nomad.hcl"))
	require.NoError(t, err)
	for _, file := range files {
		for _, block := range parseHCL(t, readFile(t, file)).Blocks {
			if block.Type == "variable" {
				names = append(names, "variable "+filepath.Base(file)+" "+block.Labels[0])
			}
		}
	}
	return names
}

// envLiteral matches a Go string that is a variable's name, or starts with NAME=.
var envLiteral = regexp.MustCompile(`^"((?:SIMFLEET|NOMAD|CONSUL|AWS)_[A-Z0-9_]+)["=]`)

// environmentVariables lists the variables that the shipped programs read, or
// set for users' programs. A process does not show which variables it reads, so
// this looks for their names among the string literals of its source.
func environmentVariables(t *testing.T, v version) (names []string) {
	t.Helper()
	programs := load(t, v.source, packages.NeedName|packages.NeedFiles|packages.NeedImports|packages.NeedDeps, ".", "./autoscaler-plugin")
	for pkg := range packages.Postorder(programs) {
		// Package agents sets variables only for the services that it starts.
		if !strings.HasPrefix(pkg.PkgPath, module) || path.Base(pkg.PkgPath) == "agents" {
			continue
		}
		for _, file := range pkg.GoFiles {
			source := []byte(readFile(t, file))
			var s scanner.Scanner
			s.Init(token.NewFileSet().AddFile(file, -1, len(source)), source, nil, 0)
			for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
				if match := envLiteral.FindStringSubmatch(literal); match != nil {
					names = append(names, "env "+match[1])
				}
			}
		}
	}
	return names
}

// metaKeys lists the keys that a dispatch may give. None may become required.
func metaKeys(t *testing.T, c cluster) (names []string) {
	t.Helper()
	job, _, err := c.nomad.Jobs().Info("simfleet", nil)
	require.NoError(t, err)
	require.Empty(t, job.ParameterizedJob.MetaRequired)
	for _, key := range job.ParameterizedJob.MetaOptional {
		names = append(names, "meta "+key)
	}
	return names
}

// settingNames lists the keys of `simfleet config set`, with the default tiers.
func settingNames(t *testing.T, c cluster) []string {
	t.Helper()
	return attributeNames("setting ", parseHCL(t, c.Must(t, "simfleet", "config", "get")+"\n"))
}

func attributeNames(prefix string, body *hclsyntax.Body) (names []string) {
	for name := range body.Attributes {
		names = append(names, prefix+name)
	}
	for _, block := range body.Blocks {
		blockName := strings.Join(append([]string{block.Type}, block.Labels...), ".")
		names = append(names, attributeNames(prefix+blockName+".", block.Body)...)
	}
	return names
}

func parseHCL(t *testing.T, text string) *hclsyntax.Body {
	t.Helper()
	file, diagnostics := hclsyntax.ParseConfig([]byte(text), "", hcl.InitialPos)
	require.False(t, diagnostics.HasErrors(), diagnostics.Error())
	return file.Body.(*hclsyntax.Body)
}

var (
	metricSample = regexp.MustCompile(`(?m)^(simfleet_\w+)(\{.*\})? `)
	metricLabel  = regexp.MustCompile(`(\w+)="`)
)

// metricNames lists the leader's metrics and their labels. It runs a sim first,
// because some metrics exist only once one has ended.
func metricNames(t *testing.T, c cluster) (names []string) {
	t.Helper()
	c.Must(t, "simfleet", "run", harness.File(t, harness.Input(1, "iterations=10")))
	var text string
	harness.Until(t, "the leader's metrics have the sim", func() bool {
		text = get(t, harness.LeaderSeenBy(t.Context(), c.Getenv("SIMFLEET_ADDR"))+"/metrics")
		return strings.Contains(text, "simfleet_finish_seconds_count") && strings.Contains(text, "simfleet_slots")
	})
	for _, sample := range metricSample.FindAllStringSubmatch(text, -1) {
		names = append(names, "metric "+sample[1])
		for _, label := range metricLabel.FindAllStringSubmatch(sample[2], -1) {
			names = append(names, "metric "+sample[1]+" label "+label[1])
		}
	}
	return names
}

// routes lists the operations and query parameters in the OpenAPI file that the
// dispatcher serves. The tests in e2e check that file against the server.
func routes(t *testing.T, c cluster) (names []string) {
	t.Helper()
	doc, err := openapi3.NewLoader().LoadFromData([]byte(get(t, c.Getenv("SIMFLEET_ADDR")+"/v1/openapi.yaml")))
	require.NoError(t, err)
	for pattern, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			route := "route " + method + " " + pattern
			names = append(names, route)
			for _, parameter := range slices.Concat(item.Parameters, operation.Parameters) {
				if parameter.Value.In == openapi3.ParameterInQuery {
					names = append(names, route+"?"+parameter.Value.Name)
				}
			}
		}
	}
	return names
}

func get(t *testing.T, url string) string {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, resp.StatusCode, "%s: %s", url, body)
	return string(body)
}
