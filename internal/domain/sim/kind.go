package sim

// Study is what SimC works out from many runs of one character. The zero value is nothing, or a
// record from before this was stored.
type Study string

// The studies, under their names as kinds of sim.
const (
	StatWeights Study = "stat weights"
	Plot        Study = "plot"
)

// Kind says in a player's word what the sim does. It does not ask the strategy, which a record of
// format 1 lacks. It is empty while the input is not known.
func (r *Record) Kind() string {
	switch in := r.Input; {
	case r.State == Submitting:
		return ""
	case r.Options.TopGear:
		return "top gear"
	case in.Choices > 0:
		return "search"
	case in.Sets > 0 && r.Options.Smart:
		return "smart"
	case in.Sets > 0:
		return "sets"
	case in.Study != "":
		return string(in.Study)
	case in.Actors > 0:
		return "actors"
	}
	return "plain"
}
