// Package policy reads the Nomad Autoscaler's policy files as its agent does,
// and finds the mistakes that the agent would pass over in silence.
package policy

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclparse"
	"github.com/hashicorp/nomad-autoscaler/sdk"
	sdkfile "github.com/hashicorp/nomad-autoscaler/sdk/helper/file"
)

const (
	// Plugin is what nomad/autoscaler.hcl calls our APM and our target.
	Plugin = "simfleet"
	// QueryQueue and QueryCalendar are the queries that our APM answers.
	QueryQueue    = "queue"
	QueryCalendar = "calendar"
)

// policySuffixes are those of the files that the agent reads.
var policySuffixes = []string{".hcl", ".json"}

// Policy is one scaling block.
type Policy struct {
	Name     string
	Where    hcl.Range
	Min, Max int
	// Queries are the queries that its checks send to our APM, the metrics plugin.
	Queries []string
}

// Asks says whether one of the policy's checks has the query.
func (p Policy) Asks(query string) bool { return slices.Contains(p.Queries, query) }

// Files returns the files that the agent would read from a policy directory, or the
// path itself if it is a file.
func Files(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return []string{path}, err
	}
	files, err := sdkfile.GetFileListFromDir(path, policySuffixes...)
	slices.Sort(files)
	return files, err
}

// Parse returns the policies in a file, and what is wrong with them.
func Parse(text []byte, filename string) ([]Policy, hcl.Diagnostics) {
	var r checker
	top := hcl.Range{Filename: filename, Start: hcl.InitialPos, End: hcl.InitialPos}
	if !slices.Contains(policySuffixes, filepath.Ext(filename)) {
		r.fail(top, "Wrong file name", "the agent reads only files that end in .hcl or .json")
	}
	// The agent reads only UTF-8. Converting the text here would approve a file that it cannot read.
	if !utf8.Valid(text) || bytes.ContainsRune(text, 0) {
		r.fail(top, "Not UTF-8", "the agent reads no other encoding: save the file as UTF-8")
		return nil, r.diags
	}
	parse := hclparse.NewParser().ParseHCL
	if filepath.Ext(filename) == ".json" {
		parse = hclparse.NewParser().ParseJSON
	}
	file, diags := parse(text, filename)
	if diags.HasErrors() {
		return nil, diags
	}
	var decoded sdk.FileDecodeScalingPolicies
	if diags := gohcl.DecodeBody(file.Body, nil, &decoded); diags.HasErrors() {
		return nil, diags
	}
	if len(decoded.ScalingPolicies) == 0 {
		r.fail(top, "No policy", "the file has no scaling block")
	}
	var policies []Policy
	for i, at := range (sourceBlock{body: file.Body}).blocks("scaling", "name") {
		p := r.checkScaling(decoded.ScalingPolicies[i], at)
		if slices.ContainsFunc(policies, func(other Policy) bool { return other.Name == p.Name }) {
			r.fail(p.Where, "Duplicate policy", "the agent keeps only the last policy of a name")
		}
		policies = append(policies, p)
	}
	return policies, r.diags
}

// sourceBlock is an HCL block with its position in the file, for diagnostics. The
// SDK's decoded types keep no line numbers.
type sourceBlock struct {
	header hcl.Range
	body   hcl.Body
}

// blocks returns the nested blocks of a type, in the order in which the SDK decodes them.
func (p sourceBlock) blocks(blockType string, labels ...string) []sourceBlock {
	content, _, _ := p.body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: blockType, LabelNames: labels}}})
	var places []sourceBlock
	for _, b := range content.Blocks {
		places = append(places, sourceBlock{b.DefRange, b.Body})
	}
	return places
}

// rangeOf returns the position of an attribute, or of the block's header if the attribute is missing.
func (p sourceBlock) rangeOf(attribute string) hcl.Range {
	content, _, _ := p.body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: attribute}}})
	if found := content.Attributes[attribute]; found != nil {
		return found.Range
	}
	return p.header
}
