package input

// Options returns a set's options in order.
func (in *Input) Options(set int) []Option { return in.unpack(&in.options, set) }
