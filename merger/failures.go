package merger

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/simfleet/simfleet/internal/support/packed"
)

// noSet is the index of a failed set whose name is not among the sim's.
const noSet = -1

type failedSet struct {
	FailedSet
	index int
}

// Fail is like Note for one set, but keeps the reason in the Spill. Of several reasons for a set it keeps the same
// one whatever order they come in. These sets are listed in the order of their indexes, after those given to Note.
func (m *Merger) Fail(set int, reason string) error {
	if set < 0 || set >= m.sim.Sets {
		return fmt.Errorf("set %d has failed, but the sim has %d sets", set, m.sim.Sets)
	}
	if m.failures == nil {
		m.failures = make([]extent, m.sim.Sets)
	}
	if at := m.failures[set]; at != (extent{}) {
		if err := m.spill.flush(); err != nil {
			return err
		}
		earlier, err := m.spill.read(at)
		if err != nil || earlier.Text() >= reason {
			return err
		}
	}
	m.failures[set] = m.spill.add(packed.AppendText(m.spill.buffer(), reason))
	return nil
}

// noReason is the error of a set that was given to Fail with an empty reason.
const noReason = "SimC gave no reason"

// listFailures writes each failed set once to r.failed, and returns by set index whether it has failed.
func (m *Merger) listFailures(r *Result) ([]bool, error) {
	if err := m.spill.flush(); err != nil {
		return nil, err
	}
	r.failed = m.spill.newSection()
	list := func(index int, name, reason string) {
		m.spill.addTo(&r.failed, packed.AppendInts(packed.AppendText(packed.AppendText(nil, name), reason), index))
	}
	failed := make([]bool, m.sim.Sets)
	unlisted := m.findNoted(failed)
	for _, f := range m.noted {
		if index, first := unlisted[f.Name]; first {
			delete(unlisted, f.Name)
			list(index, f.Name, f.Error)
		}
	}
	for index, at := range m.failures {
		if at == (extent{}) || failed[index] {
			continue
		}
		record, err := m.spill.read(at)
		if err != nil {
			return nil, err
		}
		failed[index] = true
		list(index, m.sim.Name(index), cmp.Or(record.Text(), noReason))
	}
	return failed, m.spill.flush()
}

// findNoted marks the sets that were given to Note, and returns their indexes by name.
func (m *Merger) findNoted(failed []bool) map[string]int {
	if len(m.noted) == 0 {
		return nil
	}
	indexes := make(map[string]int, len(m.noted))
	for _, f := range m.noted {
		indexes[f.Name] = noSet
	}
	for index := range m.sim.Sets {
		name := m.sim.Name(index)
		if _, noted := indexes[name]; noted {
			indexes[name], failed[index] = index, true
		}
	}
	return indexes
}

// failedSets yields the failed sets. An error ends it, and is stored in failure.
func (r *Result) failedSets(failure *error) iter.Seq[failedSet] {
	return readSection(r.failed, func(record *packed.Reader) failedSet {
		return failedSet{FailedSet{Name: record.Text(), Error: record.Text()}, record.Int()}
	}, failure)
}
