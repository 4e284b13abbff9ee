package input

import (
	"crypto/sha256"
	"errors"
	"slices"
)

// gatherBytes is how much of the sets' options gather puts in order at a time.
const gatherBytes = 32 << 20

// nameHash stands for a set's name, which may be long. It has enough bits that no two names share one.
type nameHash [16]byte

func hashName(name []byte) nameHash {
	sum := sha256.Sum256(name)
	return nameHash(sum[:len(nameHash{})])
}

// setsBuilder collects the sets as they are read. In memory it keeps only a hash and the traits of each.
//
// The options are written down in the order of the input, as fragments: runs of options of one set. Usually
// each set is one fragment. If not, finish gathers them.
type setsBuilder struct {
	names     table
	traits    []traits
	fragments table
	// owners has each fragment's set, times two, plus one if the fragment replaces the set's earlier options.
	owners numberList
	// numbers finds a set by its name. It is nil if each set is known to be one fragment.
	numbers map[nameHash]int32

	// open is the set of the last fragment, and openName its name, which is empty before the first.
	open     int
	openName string
}

// start makes the named set the one that add adds to. With replace, it loses its options so far.
func (b *setsBuilder) start(name []byte, replace bool) {
	if b.openName == string(name) && !replace {
		return
	}
	b.endFragment()
	b.open, b.openName = b.number(name), string(name)
	owner := int64(b.open) << 1
	if replace {
		b.traits[b.open] = 0
		owner |= 1
	}
	b.owners.add(owner)
}

// number returns the number of the named set, and adds the set if it is new.
func (b *setsBuilder) number(name []byte) int {
	next := len(b.traits)
	if b.numbers != nil {
		hash := hashName(name)
		if known, ok := b.numbers[hash]; ok {
			return int(known)
		}
		b.numbers[hash] = int32(next)
	}
	b.names.write(name)
	b.names.endEntry()
	b.traits = append(b.traits, 0)
	return next
}

func (b *setsBuilder) add(name, value []byte) {
	b.fragments.writeOption(name, value)
	b.traits[b.open] |= traitsOf(name, value)
}

func (b *setsBuilder) endFragment() {
	if b.openName != "" {
		b.fragments.endEntry()
	}
}

// finish moves the sets to in, which is then the one to close them.
func (b *setsBuilder) finish(in *Input) error {
	b.endFragment()
	b.numbers, b.openName = nil, ""
	if err := errors.Join(b.names.flush(), b.fragments.flush(), b.owners.Flush()); err != nil {
		return err
	}
	in.setTraits = slices.Clone(b.traits) // without the spare capacity
	in.names, b.names = b.names, table{}
	if b.fragments.len() == len(b.traits) {
		in.options, b.fragments = b.fragments, table{}
		return nil
	}
	return b.gather(&in.options)
}

func (b *setsBuilder) close() error {
	return errors.Join(b.names.close(), b.fragments.close(), b.owners.Close())
}

// fragment is a run of options of one set, and its place in the text of setsBuilder.fragments.
type fragment struct {
	set      int
	replaces bool
	from, to int64
}

func (b *setsBuilder) eachFragment(fragments *tableReader, each func(fragment)) {
	owners := b.owners.Window(bufferSize)
	for i := range b.fragments.len() {
		data, err := owners.Range(int64(i)*numberSize, int64(i+1)*numberSize)
		if err != nil {
			fragments.failure.set(err)
			return
		}
		owner := decodeNumber(data)
		from, to := fragments.bounds(i)
		each(fragment{set: int(owner >> 1), replaces: owner&1 != 0, from: from, to: to})
	}
}

// gather writes the fragments to out with one entry for each set. It fills gatherBytes of out in each pass over
// them. So however they are shuffled, memory is bounded and the disk is read and written in order.
func (b *setsBuilder) gather(out *table) error {
	var failure firstError
	fragments := b.fragments.reader(bufferSize, &failure)

	// A set's fragments count from the offset of the last one that replaces the others.
	countFrom, sizes := make([]int64, len(b.traits)), make([]int64, len(b.traits))
	b.eachFragment(&fragments, func(f fragment) {
		if f.replaces {
			countFrom[f.set], sizes[f.set] = f.from, 0
		}
		sizes[f.set] += f.to - f.from
	})
	var total int64
	starts := sizes
	for set, size := range sizes {
		starts[set] = total
		total += size
		out.ends.add(total)
	}

	buffer, next := make([]byte, min(total, gatherBytes)), make([]int64, len(starts))
	for partStart := int64(0); partStart < total && failure.get() == nil; partStart += gatherBytes {
		partEnd := min(partStart+gatherBytes, total)
		copy(next, starts)
		b.eachFragment(&fragments, func(f fragment) {
			if f.from < countFrom[f.set] {
				return
			}
			// The fragment's bytes move by shift on their way to out. Those that land in this part are copied.
			shift := next[f.set] - f.from
			next[f.set] += f.to - f.from
			for at, end := max(f.from, partStart-shift), min(f.to, partEnd-shift); at < end; at += bufferSize {
				copy(buffer[at+shift-partStart:], fragments.read(at, min(at+bufferSize, end)))
			}
		})
		out.write(buffer[:partEnd-partStart])
	}
	return errors.Join(failure.get(), out.flush())
}
