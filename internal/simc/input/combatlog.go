package input

const optLog = "log"

// Logs reports whether the input asks for a combat log. SimC then runs one iteration, whatever else it is told.
func (in *Input) Logs() bool { return in.facts.logs }

// finishLog decides on log=1, once it is known what else the input has.
func (r *reader) finishLog() {
	in := r.in
	switch {
	case !r.wantsLog:
	case r.hasSets() || in.ExtraBaselines():
		r.notice(`dropped the option "log": it runs the baseline for one iteration, too few to compare sets, stat weights or plots with; remove those to get a combat log`)
	default:
		name, value := []byte(optLog), []byte("1")
		in.base.writeOption(name, value)
		in.facts.note(name, value)
		in.facts.logs = true
		r.notice("with log=1 the sim is one iteration, and its combat log is the result file combat.log")
	}
}
