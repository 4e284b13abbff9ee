package input_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/simc/input"
)

var (
	droppedOptions = strings.Fields(`html json json2 xml output reforge_plot_output_file threads cleanup_threads
		profileset_work_threads profileset_init_threads process_priority progressbar_type report_progress
		log debug debug_each debug_seed debug_scale_factors dps_plot_debug reforge_plot_debug`)
	refusedOptions = strings.Fields(`input local_json save save_gear save_talents save_actions save_profiles save_prefix
		save_suffix spell_query spell_query_xml_output_file show_hotfixes show_bonus_ids
		armory guild proxy apikey apitoken http_clear_cache`)
)

// disguises returns ways to spell name=value that a check of the raw text would miss.
func disguises(name, value string) []string {
	head, tail := name[:1], name[1:]
	return []string{
		name + "=" + value,
		name + "+=" + value,
		strings.ToUpper(name) + "=" + value,
		`"` + head + `"` + tail + "=" + value,
		"x=1\t" + name + "=" + value,
		"$(t)=" + tail + "\n" + head + "$(t)=" + value,
		"$(t)=" + name + "=" + value + "\n$(t)",
		"profileset.a=" + name + "=" + value,
		`profileset."a.b"+=` + name + "=" + value,
		"$(t)=" + name + "\nprofileset.a=$(t)=" + value,
		"$(d)=$\nprofileset.a=$(d)(t)=" + tail + "\nprofileset.a+=" + head + "$(d)(t)=" + value,
	}
}

func TestDesktopLeftoversAreDroppedWithANotice(t *testing.T) {
	for _, name := range droppedOptions {
		for _, text := range disguises(name, "leftover") {
			in := read(t, hero+text)
			assert.NotContains(t, string(in.Render(input.Chunk{Baseline: true, Pieces: everySet(in)})), "leftover", text)
			require.Len(t, in.Notices(), 1, text)
			assert.Contains(t, in.Notices()[0], `dropped the option "`+name+`"`)
		}
	}
}

func TestOptionsThatReachOutAreRefused(t *testing.T) {
	for _, name := range append([]string{"display_build"}, refusedOptions...) {
		for _, text := range disguises(name, "2") {
			err := refusal(t, hero+text, input.Policy{})
			assert.Contains(t, strings.ToLower(err.Cause), name, text)
			assert.Equal(t, 3+strings.Count(text, "\n"), err.Line, text)
		}
	}
	assert.NotContains(t, refusal(t, hero+"apikey=secret", input.Policy{}).Error(), "secret")
}

func TestItemsCannotBeDownloaded(t *testing.T) {
	for _, value := range []string{"hat,id=1,source=wowhead", ",SOURCE=bcpapi,id=1", "hat,source=local/ptrhead"} {
		for _, text := range append(disguises("head", value), "override.item_slot.head="+value) {
			assert.Contains(t, refusal(t, hero+text, input.Policy{}).Cause, "source=", text)
		}
	}
	inParts := "override.item_slot.head=hat,id=1,sour\noverride.item_slot.head+=ce=wowhead"
	assert.Contains(t, refusal(t, hero+inParts, input.Policy{}).Cause, "continues an item")
}

func TestHarmlessLookalikesAreKept(t *testing.T) {
	options := []string{
		"source=default", "item_db_source=local", "head=hat,source=local", "actions+=/pool,resource=mana,source=pet",
		"log_spell_id=1", "save_gear_comments=1", "display_build=1", "name=html=x", "default_region=eu", "region=eu",
	}
	in := read(t, hero+strings.Join(options, "\n"))
	assert.Equal(t, options, pairs(in.Base())[2:])
	assert.Empty(t, in.Notices())
}

func TestTextThatWouldReadDifferentlyIsRefused(t *testing.T) {
	for text, cause := range map[string]string{
		"-":                                   "standard input",
		"profileset.a=-":                      "standard input",
		"$(d)=$\nname=$(d)(x)":                `still holds "$("`,
		"$(d)=$\nname$(d)(x)=1":               `still holds "$("`,
		"$(d)=$\nprofileset.a$(d)(x)=level=1": `still holds "$("`,
		"$(d)=$\nprofileset.a=$(d)(d)=$\nprofileset.a+=name=$(d)(d)(x)": `still holds "$("`,
		"$(t)=ave=file\ns$(t)=":              `name into "save=file"`,
		"$(t)==save\nprofileset.a$(t)=file":  `name into "profileset.a=save"`,
		"$(t)=put\nprofileset.a=in$(t)=file": `names the file "file"`,
	} {
		assert.Contains(t, refusal(t, hero+text, input.Policy{}).Cause, cause, text)
	}
}

func TestArmoryNeedsConsentAndCannotChooseAHost(t *testing.T) {
	const text = "armory=eu,argent-dawn,Änn\n"
	assert.Contains(t, refusal(t, text, input.Policy{}).Try, "ask the operator")
	assert.Equal(t, text, string(readWith(t, text, stored).Render(input.Chunk{Baseline: true})))

	for _, text := range []string{"armory=host.invalid/,realm,ann", "default_region=host.invalid/\narmory=ann", "guild=us,realm,guild"} {
		assert.Equal(t, 1, refusal(t, text, stored).Line, text)
	}
	for _, option := range disguises("region", "host.invalid/") {
		assert.Contains(t, refusal(t, text+option, stored).Cause, "part of an address", option)
	}
}

func TestIncludesCannotLeaveTheBundledProfiles(t *testing.T) {
	root := t.TempDir()
	profiles := filepath.Join(root, "profiles")
	outside := filepath.Join(root, "outside.simc")
	require.NoError(t, os.Mkdir(profiles, 0o700))
	require.NoError(t, os.WriteFile(outside, []byte(hero), 0o600))
	require.NoError(t, os.Symlink(outside, filepath.Join(profiles, "link.simc")))
	require.NoError(t, os.Symlink(root, filepath.Join(profiles, "up")))
	t.Chdir(root)

	for _, path := range []string{outside, "outside.simc", "../outside.simc", "profiles/../outside.simc", "link.simc", "up/outside.simc"} {
		assert.Contains(t, refusal(t, `input="`+path+`"`, input.Policy{Profiles: os.DirFS(profiles)}).Cause, "not one of SimC's bundled profiles")
	}
}
