package settings

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const tierBlock = "tier"

var tierName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,31}$`)

// Parse reads settings from HCL. What the text leaves out has its default, but if it
// has any tier block, its tiers replace all of the default ones. Errors name the file
// and the line.
func Parse(text []byte, filename string) (Settings, error) {
	s := Default()
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return s, fmt.Errorf("%s: %w", filename, err)
	}
	file, diags := hclsyntax.ParseConfig(text, filename, hcl.InitialPos)
	if diags.HasErrors() {
		return s, errors.Join(diags.Errs()...)
	}
	blocks, diags := decode(file.Body, s.fields(), hcl.BlockHeaderSchema{Type: tierBlock, LabelNames: []string{"name"}})
	defaults := s
	if len(blocks) > 0 {
		s.Tiers = nil
	}
	for _, block := range blocks {
		name := block.Labels[0]
		if !tierName.MatchString(name) || s.tierIndex(name) >= 0 {
			diags = diags.Append(invalid("tier name", "each tier needs its own name, of at most 32 lower-case letters, digits, dashes or underscores", block.DefRange))
		}
		tier := defaultTier(name)
		if i := defaults.tierIndex(name); i >= 0 {
			tier = defaults.Tiers[i]
		}
		_, more := decode(block.Body, tier.fields())
		diags, s.Tiers = diags.Extend(more), append(s.Tiers, tier)
	}
	if diags.HasErrors() {
		return s, errors.Join(diags.Errs()...)
	}
	if s.tierIndex(s.DefaultTier) < 0 {
		return s, fmt.Errorf("%s: default_tier is %q, and the tiers are %s", filename, s.DefaultTier, strings.Join(s.TierNames(), ", "))
	}
	return s, nil
}

func invalid(what, why string, where hcl.Range) *hcl.Diagnostic {
	return &hcl.Diagnostic{Severity: hcl.DiagError, Summary: "Invalid " + what, Detail: why, Subject: &where}
}

// decode sets the fields that body has, and returns its blocks.
func decode(body hcl.Body, fields []field, blocks ...hcl.BlockHeaderSchema) (hcl.Blocks, hcl.Diagnostics) {
	schema := &hcl.BodySchema{Blocks: blocks}
	for _, f := range fields {
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: f.name})
	}
	content, diags := body.Content(schema)
	for _, f := range fields {
		attribute := content.Attributes[f.name]
		if attribute == nil {
			continue
		}
		value, more := attribute.Expr.Value(nil)
		if diags = diags.Extend(more); more.HasErrors() {
			continue
		}
		if err := f.set(value); err != nil {
			diags = diags.Append(invalid(f.name, err.Error(), attribute.Range))
		}
	}
	return content.Blocks, diags
}

// Text returns the settings as HCL, with every value spelled out.
func (s Settings) Text() []byte {
	file := hclwrite.NewEmptyFile()
	encode := func(body *hclwrite.Body, fields []field) {
		for _, f := range fields {
			body.SetAttributeValue(f.name, f.get())
		}
	}
	encode(file.Body(), s.fields())
	for _, tier := range s.Tiers {
		file.Body().AppendNewline()
		encode(file.Body().AppendNewBlock(tierBlock, []string{tier.Name}).Body(), tier.fields())
	}
	return file.Bytes()
}

// field finds a key such as "paused" or "tier.public.share".
func (s *Settings) field(key string) (field, error) {
	fields := s.fields()
	for i := range s.Tiers {
		for _, f := range s.Tiers[i].fields() {
			f.name = tierBlock + "." + s.Tiers[i].Name + "." + f.name
			fields = append(fields, f)
		}
	}
	i := slices.IndexFunc(fields, func(f field) bool { return f.name == key })
	if i < 0 {
		return field{}, fmt.Errorf("there is no setting %q: `simfleet config get` lists them, and a tier's are named like tier.%s.share", key, s.DefaultTier)
	}
	return fields[i], nil
}

// Get returns one setting's value, in the form that With accepts.
func (s Settings) Get(key string) (string, error) {
	f, err := s.field(key)
	if err != nil {
		return "", err
	}
	return string(bytes.Trim(hclwrite.TokensForValue(f.get()).Bytes(), `"`)), nil
}

// With returns the settings with one changed. The value is an HCL expression, or a bare string.
func (s Settings) With(key, value string) (Settings, error) {
	s.Tiers = slices.Clone(s.Tiers)
	f, err := s.field(key)
	if err != nil {
		return s, err
	}
	parsed := cty.StringVal(value)
	if expr, diags := hclsyntax.ParseExpression([]byte(value), key, hcl.InitialPos); !diags.HasErrors() {
		if v, diags := expr.Value(nil); !diags.HasErrors() {
			parsed = v
		}
	}
	if err := f.set(parsed); err != nil {
		return s, fmt.Errorf("%s cannot be %q: %w", key, value, err)
	}
	return Parse(s.Text(), key)
}
