package api

// Gear is what an addon export offers to Top Gear.
type Gear struct {
	Groups []GearGroup `json:"groups"`
}

// GearGroup is a slot, a pair of slots, or the talents.
type GearGroup struct {
	Name  string     `json:"name"`
	Slots []GearSlot `json:"slots"`
	// Items has the names of the items or loadouts to try, as the option leave_out takes them.
	Items []string `json:"items"`
}

// GearSlot is a slot, by the name that the option lock takes.
type GearSlot struct {
	Name string `json:"name"`
	// Worn names its item, if it has one.
	Worn string `json:"worn,omitempty"`
}
