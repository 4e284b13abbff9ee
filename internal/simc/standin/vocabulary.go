package standin

import (
	"regexp"
	"strings"
)

// scope is what an option applies to.
type scope int

const (
	unknownScope scope = iota
	// actorScope options change the numbers of the actor above them.
	actorScope
	// fightScope options change the numbers of every actor.
	fightScope
	// runScope options change no numbers.
	runScope
)

var vocabulary = func() map[string]scope {
	words := map[scope]string{
		actorScope: `name level race role spec position region server origin source thumbnail professions timeofday
			actions default_actions use_blizzard_action_list skill bugs load_default_gear load_default_talents
			potion flask food augmentation temporary_enchant set_bonus covenant soulbind renown azerite_essences
			azerite_override zandalari_loa vulpera_tricks earthen_mineral talents items weapon
			head neck shoulder shoulders back chest shirt tabard wrist wrists hands waist legs feet
			finger1 finger2 ring1 ring2 trinket1 trinket2 main_hand off_hand`,
		fightScope: `ptr fight_style max_time vary_combat_length fixed_time desired_targets optimal_raid raid_events
			target_level target_race target_health bloodlust_percent bloodlust_time scale_to_itemlevel
			enemy tank_dummy pet guardian`,
		runScope: `iterations target_error deterministic seed threads analyze_error_interval single_actor_batch
			active sleeping relative_difference_base chart_show_relative_difference
			strict_work_queue process_priority progressbar_type item_db_source optimize_expressions statistics_level
			report_details report_precision report_pets_separately buff_uptime_timeline buff_stack_uptime_timeline
			collect_action_sequence output html json json2 log debug
			profileset_metric profileset_output_data profileset_work_threads profileset_init_threads
			profileset_main_actor_index profileset_report_player_index profileset_multiactor_base_name`,
	}
	scopes := map[string]scope{}
	for s, list := range words {
		for word := range strings.FieldsSeq(list) {
			scopes[word] = s
		}
	}
	return scopes
}()

// scopeOf knows the common options by name, and the open-ended families by their form.
func scopeOf(name string) scope {
	name = strings.TrimSuffix(name, "+")
	if s, ok := vocabulary[name]; ok {
		return s
	}
	switch {
	case strings.HasPrefix(strings.ToLower(name), setPrefix):
		return unknownScope
	case strings.HasPrefix(name, "override."):
		return fightScope
	case strings.Contains(name, "."), strings.HasSuffix(name, "_talents"),
		strings.HasPrefix(name, "gear_"), strings.HasPrefix(name, "enchant_"):
		return actorScope
	}
	return unknownScope
}

var (
	className = regexp.MustCompile(`^[a-z]{3,}$`)
	actorName = regexp.MustCompile(`^[^=\d][^=]*$`)
)

// findClasses returns the option names that start an actor. The stand-in has no
// list of classes: one is an unknown word with a name for its value, that either
// comes first or has a level or a spec right below it.
func findClasses(options []option) map[string]bool {
	classes := map[string]bool{}
	for i, o := range options {
		if o.name == "copy" || scopeOf(o.name) != unknownScope || !className.MatchString(o.name) || !actorName.MatchString(o.value) {
			continue
		}
		described := i+1 < len(options) && (options[i+1].name == "level" || options[i+1].name == "spec")
		if len(classes) == 0 || described {
			classes[o.name] = true
		}
	}
	return classes
}
