package sim

// Follows reports whether a live record still counts, given the last ended record under its ID, which may be nil.
// An ended sim wins over every live record but that of a later retry.
func (r *Record) Follows(ended *Record) bool {
	return ended == nil || r.Secret == ended.Secret && r.Life > ended.Life && ended.State != Done
}

// Supersedes reports whether r is a later state than another live record under the same ID.
func (r *Record) Supersedes(other *Record) bool {
	switch {
	case r.Secret != other.Secret: // One of them was deleted, and the ID used again.
		return r.Submitted.After(other.Submitted)
	case r.Life != other.Life:
		return r.Life > other.Life
	}
	return !other.State.Ended() && r.Tally.Chunks > other.Tally.Chunks
}
