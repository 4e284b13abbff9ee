package input

import (
	"bytes"
	"strconv"
)

// mayBeActor reports whether an option might start an actor, as mage=Name does. Class names differ between
// builds of SimC, so it can only rule out options that are known to be something else.
func mayBeActor(name, value []byte) bool {
	switch string(name) {
	case optIterations, optDeterministic, "seed", "ptr", "confidence", "fight_style", "raid_events",
		"profileset_metric", "profileset_output_data", "item_db_source", "scale_only", optDPSPlot, optReforgePlot,
		"name", "source", "level", "race", "region", "server", "spec", "role", "position", "professions", "talents", "actions",
		"potion", "flask", "food", "augmentation", "temporary_enchant",
		"head", "neck", "shoulder", "shoulders", "back", "chest", "wrist", "wrists", "hands", "waist", "legs", "feet",
		"finger1", "finger2", "trinket1", "trinket2", "main_hand", "off_hand":
		return false
	}
	if bytes.ContainsAny(name, ".+") {
		return false
	}
	if bytes.IndexByte(name, '_') < 0 {
		return true
	}
	// Most settings are several words and a number, such as max_time=300.
	_, err := strconv.ParseFloat(string(value), 64)
	return err != nil
}
