package input

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/agext/levenshtein"
)

// rule says why an option does not reach SimC. The zero rule lets it through.
type rule struct {
	refused bool // otherwise dropped with a notice
	reason  string
}

var (
	ownReport    = rule{reason: "simfleet writes the result files itself"}
	nodeOption   = rule{reason: "the node decides it"}
	floodsOutput = rule{reason: "it floods the output"}
	// SimC's own window lists all item sources at the top of every input.
	remoteSources = rule{reason: "its sources other than local need a network"}

	readsFiles  = rule{refused: true, reason: "it reads a file on the node"}
	writesFiles = rule{refused: true, reason: "it writes files on the node"}
	usesNetwork = rule{refused: true, reason: "it uses the node's network"}
	runsNoSim   = rule{refused: true, reason: "it makes SimC end without a sim"}
)

// ruleFor returns the rule for an option. key is its name in lower case and without a trailing "+": SimC would
// not accept every such spelling, but another build might.
func ruleFor(key, value []byte) rule {
	switch string(key) {
	case "html", "json", "json2", "xml", "output", "reforge_plot_output_file":
		return ownReport
	case "threads", "cleanup_threads", "process_priority", "progressbar_type", "report_progress":
		return nodeOption
	case "log", "dps_plot_debug", "reforge_plot_debug":
		return floodsOutput
	case "input", "local_json":
		return readsFiles
	case "save", "save_gear", "save_talents", "save_actions", "save_profiles", "save_prefix", "save_suffix", "spell_query_xml_output_file":
		return writesFiles
	case "guild", "proxy", "apikey", "apitoken", "http_clear_cache":
		return usesNetwork
	case "item_db_source":
		if !isLocalSource(value) {
			return remoteSources
		}
	case "spell_query", "show_hotfixes", "show_bonus_ids":
		return runsNoSim
	case "display_build":
		if string(value) != "0" && string(value) != "1" {
			return runsNoSim
		}
	}
	switch {
	case bytes.HasPrefix(key, []byte("debug")):
		return floodsOutput
	case bytes.HasPrefix(key, []byte("profileset_")) && bytes.HasSuffix(key, []byte("_threads")):
		return nodeOption
	}
	return rule{}
}

// guard decides whether an expanded option, of the base or of a set, may reach SimC. Its messages
// leave out the value, which may be a key.
func (r *reader) guard(name, value []byte) (keep bool, err error) {
	r.key = appendLower(r.key[:0], bytes.TrimRight(name, "+"))
	key := r.key
	switch rule := ruleFor(key, value); {
	case rule.refused:
		return false, r.refuse(fmt.Sprintf("the option %s is not allowed: %s", quoteShort(name), rule.reason), "remove it")
	case rule.reason != "":
		r.notice(fmt.Sprintf("dropped the option %s: %s", quoteShort(key), rule.reason))
		return false, nil
	}
	switch {
	case string(key) == "armory" && !r.allowArmory:
		return false, r.refuse(`the option "armory" is not allowed: `+usesNetwork.reason,
			"paste the character from the SimulationCraft addon, or ask the operator to allow armory imports")
	case holdsRegion(key) && bytes.ContainsAny(value, `/\.:@?#%`):
		return false, r.refuse(fmt.Sprintf("the option %s holds part of an address", quoteShort(name)), "use plain names, as in region=eu or armory=eu,server,name")
	case extendsItem(key, name, value):
		return false, r.refuse(fmt.Sprintf("the option %s continues an item in the middle of a sub-option", quoteShort(name)), "write the item as one option")
	case downloadsItem(key, value):
		return false, r.refuse(fmt.Sprintf("source= in the option %s is not allowed: %s", quoteShort(name), usesNetwork.reason), "remove source= from the item")
	}
	return true, nil
}

// holdsRegion reports whether SimC builds a host name from the option's value, to download a character or its
// items.
func holdsRegion(key []byte) bool {
	return string(key) == "armory" || string(key) == "region" || string(key) == "default_region"
}

// downloadsItem looks for an item's source= sub-option. Slots differ between builds, so every option
// counts as an item except those that are known to have sub-options of their own.
func downloadsItem(key, value []byte) bool {
	if bytes.HasPrefix(key, []byte("actions")) || string(key) == "raid_events" {
		return false
	}
	const source = "source="
	for part := range bytes.SplitSeq(value, []byte{','}) {
		if len(part) > len(source) && part[len(source)-1] == '=' &&
			bytes.EqualFold(part[:len(source)], []byte(source)) && !isLocalSource(part[len(source):]) {
			return true
		}
	}
	return false
}

// extendsItem reports whether an option appends to an item without starting a new sub-option. Two such options
// could spell source= between them, and so get past downloadsItem.
func extendsItem(key, name, value []byte) bool {
	return name[len(name)-1] == '+' && !bytes.HasPrefix(value, []byte{','}) &&
		(string(key) == "items" || bytes.HasPrefix(key, []byte("override.item_slot.")))
}

func isLocalSource(value []byte) bool { return bytes.EqualFold(value, []byte("local")) }

// noticeMisspeltSet warns about a base option that was probably meant as a set. The option stays in the base,
// where SimC ignores it.
func (r *reader) noticeMisspeltSet(name, value []byte) {
	const (
		want  = "profileset"
		typos = 2
	)
	head, _, _ := bytes.Cut(name, []byte{'.'})
	if len(head) < len(want)-typos || len(r.notices) > maxNotices {
		return
	}
	word := strings.ToLower(string(head[:min(len(head), 100)])) // the start is enough to tell
	near := len(word) <= len(want)+typos && levenshtein.Distance(word, want, nil) <= typos
	noDot := strings.HasPrefix(word, want) && !strings.HasPrefix(word, "profileset_controller") && bytes.IndexByte(value, '=') >= 0
	if near || noDot {
		r.notice(fmt.Sprintf("%s is not a set and is not simulated: a set starts with exactly %q", quoteShort(bytes.TrimSuffix(name, []byte{'+'})), setPrefix))
	}
}
