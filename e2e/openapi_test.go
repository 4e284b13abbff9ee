package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// description loads the OpenAPI file. The file leaves its objects open, so that
// clients survive a new field. Here they are closed, so that none goes undescribed.
func description(t *testing.T) (doc *openapi3.T, text string) {
	t.Helper()
	text = read(t, testenv.Root(t), "dispatcher", "web", "openapi.yaml")
	doc, err := openapi3.NewLoader().LoadFromData([]byte(text))
	require.NoError(t, err)
	require.NoError(t, doc.Validate(t.Context()))
	for _, schema := range doc.Components.Schemas {
		schema.Value.AdditionalProperties.Has = new(false)
	}
	return doc, text
}

// operations lists the file's routes as "METHOD /path".
func operations(doc *openapi3.T) (all []string) {
	for path, item := range doc.Paths.Map() {
		for method := range item.Operations() {
			all = append(all, method+" "+path)
		}
	}
	return all
}

// A ServeMux does not list its patterns, so they are read in the source.
func TestOpenAPIHasTheRoutesOfTheServer(t *testing.T) {
	t.Parallel()
	doc, _ := description(t)
	pattern := regexp.MustCompile(`"((?:GET|HEAD|POST|PUT|PATCH|DELETE) /[^"]*)"`)
	routes := map[string]bool{}
	require.NoError(t, filepath.WalkDir(filepath.Join(testenv.Root(t), "dispatcher"), func(path string, _ os.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			for _, match := range pattern.FindAllStringSubmatch(read(t, path), -1) {
				routes[strings.TrimSuffix(match[1], "{$}")] = true
			}
		}
		return err
	}))
	require.ElementsMatch(t, slices.Collect(maps.Keys(routes)), operations(doc))
}

// Real answers show only the fields that they happen to have.
func TestOpenAPIHasTheFieldsOfTheTypes(t *testing.T) {
	t.Parallel()
	doc, _ := description(t)
	seen := map[string]bool{"ID": true}
	var compare func(reflect.Type)
	compare = func(typ reflect.Type) {
		for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice {
			typ = typ.Elem()
		}
		if typ.Kind() != reflect.Struct || typ == reflect.TypeFor[time.Time]() || seen[typ.Name()] { // a Summary holds a Summary
			return
		}
		seen[typ.Name()] = true
		var all, always []string
		for field := range typ.Fields() {
			name, _, optional := strings.Cut(field.Tag.Get("json"), ",")
			if name == "-" {
				continue
			}
			if all = append(all, name); !optional {
				always = append(always, name)
			}
			compare(field.Type)
		}
		schema := doc.Components.Schemas[typ.Name()]
		require.NotNil(t, schema, "there is no schema for %s", typ)
		assert.ElementsMatch(t, all, slices.Collect(maps.Keys(schema.Value.Properties)), "the fields of %s", typ)
		assert.ElementsMatch(t, always, schema.Value.Required, "the required fields of %s", typ)
	}
	for _, body := range []any{
		api.Status{}, api.Leaders{}, api.Tail{}, api.Upload{}, api.Gear{}, api.Share{}, api.Diff{},
		api.Queue{}, api.QueueUsers{}, api.Settings{}, api.Health{}, api.Error{}, api.Progress{}, api.Directive{},
		api.Engines{}, api.Addition{}, api.UsageReport{}, api.WebhookKey{}, api.Event{},
	} {
		compare(reflect.TypeOf(body))
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(seen)), slices.Collect(maps.Keys(doc.Components.Schemas)))

	var parameters []string
	for _, p := range doc.Paths.Value("/v1/sims").Post.Parameters {
		parameters = append(parameters, p.Value.Name)
	}
	assert.ElementsMatch(t, api.Parameters(), parameters)
	assert.ElementsMatch(t, append(api.ResultFiles(), api.OptionalFiles()...), doc.Components.Parameters["resultFile"].Value.Schema.Value.Enum)
}
