package report

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

// The most members of an object and items of a list that are pooled. SimC's own reports stay far below.
const (
	maxPooledMembers = 1 << 10
	maxPooledItems   = 1 << 16
)

// pooler combines the values of two reports: a is the pool so far, and b the next piece.
// A value that one side lacks is nil. It keeps the first error, so that its rules need not check each step.
type pooler struct{ err error }

// rule pools the two values of one key.
type rule func(key string, a, b jsontext.Value) jsontext.Value

// weights say how much each side counts, such as by its number of samples.
type weights struct{ a, b float64 }

func (w weights) times(a, b float64) weights { return weights{w.a * a, w.b * b} }

// or returns w, or fallback if w gives no mean.
func (w weights) or(fallback weights) weights {
	if w.a+w.b == 0 {
		return fallback
	}
	return w
}

func (w weights) mean(a, b float64) float64 {
	w = w.or(weights{1, 1})
	return a + (b-a)*w.b/(w.a+w.b)
}

// number pools a mean that SimC leaves out if it is zero.
func (w weights) number(a, b jsontext.Value) jsontext.Value {
	if bytes.Equal(a, b) {
		return a
	}
	return floatText(w.mean(number(a), number(b)))
}

// numberIfSeen pools a mean over events, which says nothing on a side that had none.
func (w weights) numberIfSeen(a, b jsontext.Value) jsontext.Value {
	switch {
	case number(a) == 0:
		return either(b, a)
	case number(b) == 0:
		return a
	}
	return w.number(a, b)
}

// either is the rule for what cannot be pooled.
func either(a, b jsontext.Value) jsontext.Value {
	if a == nil {
		return b
	}
	return a
}

// number is 0 for a value that is missing or no number.
func number(value jsontext.Value) float64 {
	f, _ := strconv.ParseFloat(string(value), 64)
	return f
}

func wholeText(f float64) jsontext.Value { return strconv.AppendFloat(nil, f, 'f', 0, 64) }

// object opens a value. One that is no object has no members.
func (p *pooler) object(value jsontext.Value) (o object) {
	if value.Kind() != '{' {
		return nil
	}
	p.each(value, maxPooledMembers, func(dec *jsontext.Decoder) error {
		token, err := dec.ReadToken()
		if err != nil {
			return err
		}
		key := token.String()
		inner, err := readWithin(value, dec)
		o = append(o, member{key: key, value: inner})
		return err
	})
	return o
}

// items opens a list. A value that is no list has none.
func (p *pooler) items(value jsontext.Value) (list []jsontext.Value) {
	if value.Kind() != '[' {
		return nil
	}
	p.each(value, maxPooledItems, func(dec *jsontext.Decoder) error {
		item, err := readWithin(value, dec)
		list = append(list, item)
		return err
	})
	return list
}

// each calls read for each member or item of value.
func (p *pooler) each(value jsontext.Value, limit int, read func(*jsontext.Decoder) error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(value), lenientJSON)
	_, err := dec.ReadToken()
	for n := 0; err == nil && dec.PeekKind() != '}' && dec.PeekKind() != ']'; n++ {
		if err = read(dec); n == limit {
			err = fmt.Errorf("a list or an object has over %d entries", limit)
		}
	}
	p.err = cmp.Or(p.err, err)
}

// readWithin returns the decoder's next value as a part of whole, its input, and so copies nothing.
func readWithin(whole jsontext.Value, dec *jsontext.Decoder) (jsontext.Value, error) {
	value, err := dec.ReadValue()
	end := int(dec.InputOffset())
	return whole[end-len(value) : end : end], err
}

// at follows keys into an object, and returns the number there or 0.
func (p *pooler) at(o object, keys ...string) float64 {
	last := len(keys) - 1
	for _, key := range keys[:last] {
		o = p.object(o.get(key))
	}
	return number(o.get(keys[last]))
}

// combine applies a rule to each key of either object. Members that are not in memory stay as they are.
func combine(a, b object, pool rule) object {
	pooled := slices.Clone(a)
	for _, m := range b {
		if a.index(m.key) < 0 {
			pooled = append(pooled, m)
		}
	}
	for i, m := range pooled {
		if m.value != nil {
			pooled[i].value = pool(m.key, a.get(m.key), b.get(m.key))
		}
	}
	return pooled
}

// members is combine for two values. It leaves alone what is not an object.
func (p *pooler) members(a, b jsontext.Value, pool rule) jsontext.Value {
	if either(a, b).Kind() != '{' {
		return either(a, b)
	}
	return combine(p.object(a), p.object(b), pool).bytes()
}

// numbers pools an object of means, each zero where it is missing.
func (p *pooler) numbers(a, b jsontext.Value, w weights) jsontext.Value {
	return p.members(a, b, func(_ string, a, b jsontext.Value) jsontext.Value { return w.number(a, b) })
}

// identity tells an entry of a list from the others. Names alone can repeat, as for one debuff from two players.
type identity struct {
	name, source, spell string
	repeat              int
}

// entries opens a list of named things, such as buffs.
func (p *pooler) entries(list jsontext.Value) (order []identity, byIdentity map[identity]jsontext.Value) {
	byIdentity = map[identity]jsontext.Value{}
	seen := map[identity]int{}
	for _, item := range p.items(list) {
		entry := p.object(item)
		id := identity{name: string(entry.get("name")), source: string(entry.get("source")), spell: string(entry.get("spell"))}
		seen[id]++
		id.repeat = seen[id]
		order, byIdentity[id] = append(order, id), item
	}
	return order, byIdentity
}

// list pools the entries of two lists that have the same identity. An entry that one side lacks is empty there.
func (p *pooler) list(a, b jsontext.Value, pool func(a, b object) object) jsontext.Value {
	order, inA := p.entries(a)
	orderB, inB := p.entries(b)
	order = append(order, slices.DeleteFunc(orderB, func(id identity) bool { return inA[id] != nil })...)
	return arrayOf(order, func(id identity) []byte { return pool(p.object(inA[id]), p.object(inB[id])).bytes() })
}

// summary is SimC's summary of a series of samples. Only some have a range or a deviation.
type summary struct {
	stats.Sample
	sum, min, max float64
}

// summaryOf reads a summary. A missing one stands for the given number of zeros.
func summaryOf(o object, zeros float64) summary {
	if o == nil {
		return summary{Sample: stats.Sample{N: int(zeros)}}
	}
	sample := stats.FromStdDev(int(number(o.get("count"))), number(o.get("mean")), number(o.get("std_dev")))
	return summary{sample, number(o.get("sum")), number(o.get("min")), number(o.get("max"))}
}

// perEvent is the zeros of a series that has a sample for each event, such as each hit, and not for each iteration.
var perEvent weights

// samples pools two summaries. SimC leaves out one that is all zeros, and zeros says how many those were.
func (p *pooler) samples(a, b jsontext.Value, zeros weights) jsontext.Value {
	objectA, objectB := p.object(a), p.object(b)
	x, y := summaryOf(objectA, zeros.a), summaryOf(objectB, zeros.b)
	switch {
	case y.N <= 0 || objectA == nil && objectB == nil:
		return either(a, b)
	case x.N <= 0:
		return either(b, a)
	}
	all := x.Add(y.Sample)
	deviation, meanDeviation := all.StdDev(), all.MeanStdDev()
	figures := map[string]float64{
		"sum": x.sum + y.sum, "mean": all.Mean, "min": min(x.min, y.min), "max": max(x.max, y.max),
		"std_dev": deviation, "variance": deviation * deviation,
		"mean_std_dev": meanDeviation, "mean_variance": meanDeviation * meanDeviation,
	}
	return combine(objectA, objectB, func(key string, a, b jsontext.Value) jsontext.Value {
		if key == "count" {
			return wholeText(float64(all.N))
		}
		if figure, pooled := figures[key]; pooled {
			return floatText(figure)
		}
		return either(a, b)
	}).bytes()
}

// timeline pools a mean for each second. SimC averages a second over the fights that lasted so long. So beyond its
// last entry, a side counts as zero up to its longest fight, and after that not at all.
func (p *pooler) timeline(a, b jsontext.Value, f fights) jsontext.Value {
	objectA, objectB := p.object(a), p.object(b)
	dataA, dataB := p.items(objectA.get("data")), p.items(objectB.get("data"))
	at := func(data []jsontext.Value, second int, longest float64) (value, counts float64) {
		switch {
		case second < len(data):
			return number(data[second]), 1
		case float64(second) <= longest:
			return 0, 1
		}
		return 0, 0
	}
	data := make([]float64, max(len(dataA), len(dataB)))
	if len(data) == 0 {
		return either(a, b)
	}
	var all stats.Sample
	lowest, highest := math.Inf(1), math.Inf(-1)
	for second := range data {
		x, countsA := at(dataA, second, f.longest.a)
		y, countsB := at(dataB, second, f.longest.b)
		data[second] = f.count.times(countsA, countsB).mean(x, y)
		all = all.Add(stats.Sample{N: 1, Mean: data[second]})
		lowest, highest = min(lowest, data[second]), max(highest, data[second])
	}
	// A timeline's own figures are over its seconds, not over iterations.
	pooled := combine(objectA, objectB, func(_ string, a, b jsontext.Value) jsontext.Value { return either(a, b) })
	pooled.setFloat("mean", all.Mean)
	pooled.setFloat("mean_std_dev", all.MeanStdDev())
	pooled.setFloat("min", lowest)
	pooled.setFloat("max", highest)
	pooled.set("data", arrayOf(data, func(f float64) []byte { return floatText(f) }))
	return pooled.bytes()
}
