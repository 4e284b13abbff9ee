package report

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

// SimC's keys for its two kinds of plot, and for a point's figures, which say dps whatever the metric.
const (
	dpsPlotKey, reforgePlotKey  = "dps_plot", "reforge_plot"
	pointMeanKey, pointErrorKey = "dps", "dps-error"
)

// Plot is a player's result as one stat changes or, in a reforge plot, as points move between stats.
type Plot struct {
	Player string
	Stats  []string
	Points []PlotPoint
}

// PlotPoint is one run of a plot. StandardError is 0 if it is unknown.
type PlotPoint struct {
	// Amounts has what was added to each of the plot's stats.
	Amounts             []float64
	Mean, StandardError float64
}

// Plots returns the report's plots, and then its reforge plots.
func (r *Report) Plots() ([]Plot, error) {
	var open pooler
	var plots []Plot
	for _, c := range slices.Concat(open.curves(dpsPlotKey, r.dpsPlot), open.curves(reforgePlotKey, r.reforgePlot)) {
		if len(c.points) == 0 {
			continue
		}
		plot := Plot{Player: c.player}
		axes := c.points[0].without(pointMeanKey)
		axes = axes.without(pointErrorKey)
		axes = axes[:min(len(axes), maxStats)]
		for _, axis := range axes {
			name := cmp.Or(c.stat, axis.key)
			plot.Stats = append(plot.Stats, name[:min(len(name), maxStatName)])
		}
		for _, o := range c.points {
			point := PlotPoint{Mean: number(o.get(pointMeanKey)), StandardError: number(o.get(pointErrorKey)) / r.confidence}
			for _, axis := range axes {
				point.Amounts = append(point.Amounts, number(o.get(axis.key)))
			}
			plot.Points = append(plot.Points, point)
		}
		plots = append(plots, plot)
	}
	return plots, open.err
}

// curveName has no stat for a reforge plot, of which a player has only one, or for a player without a plot.
type curveName struct{ player, stat string }

// curve is one plot, with its points as SimC wrote them.
type curve struct {
	curveName
	points []object
}

// curves opens the list under one of the two keys. A player's data is a list of points
// in reforge_plot. In dps_plot it is a list of objects, each with the points under a stat's name.
func (p *pooler) curves(key string, list jsontext.Value) (curves []curve) {
	points := func(list jsontext.Value) (points []object) {
		for _, item := range p.items(list) {
			points = append(points, p.object(item))
		}
		return points
	}
	for _, item := range p.items(list) {
		entry := p.object(item)
		var player string
		p.err = cmp.Or(p.err, json.Unmarshal(entry.get("name"), &player, lenientJSON))
		data := points(entry.get("data"))
		if key == reforgePlotKey || len(data) == 0 {
			curves = append(curves, curve{curveName{player: player}, data})
			continue
		}
		for _, stat := range slices.Concat(data...) {
			curves = append(curves, curve{curveName{player, stat.key}, points(stat.value)})
		}
	}
	return curves
}

// precision is in proportion to the iterations of each point. A report does not state those, and they need
// not be the baseline's. It is 0 if the points have no errors.
func (c curve) precision() float64 {
	var errors []float64
	for _, point := range c.points {
		errors = append(errors, number(point.get(pointErrorKey)))
	}
	slices.Sort(errors)
	if len(errors) == 0 || errors[len(errors)/2] <= 0 {
		return 0
	}
	median := errors[len(errors)/2]
	return 1 / (median * median)
}

// plotPool pools one of the two kinds of plot.
type plotPool struct {
	players []string
	curves  map[string][]*pooledCurve
}

type pooledCurve struct {
	curve
	estimates []stats.Estimates
}

// add takes in the curves of a piece with that many samples. Their errors are at the given confidence.
func (p *plotPool) add(curves []curve, samples, confidence float64) {
	for _, c := range curves {
		pooled, precision := p.find(c.curveName), cmp.Or(c.precision(), samples)
		for i, point := range c.points {
			if i == len(pooled.points) {
				pooled.points, pooled.estimates = append(pooled.points, point), append(pooled.estimates, stats.Estimates{})
			}
			weight := precision
			if c.stat != "" && number(point.get("rating")) == 0 {
				weight = samples // This point is the baseline itself.
			}
			pooled.estimates[i].Add(number(point.get(pointMeanKey)), number(point.get(pointErrorKey))/confidence, weight)
		}
	}
}

func (p *plotPool) find(name curveName) *pooledCurve {
	if p.curves == nil {
		p.curves = map[string][]*pooledCurve{}
	}
	known := p.curves[name.player]
	if i := slices.IndexFunc(known, func(c *pooledCurve) bool { return c.stat == name.stat }); i >= 0 {
		return known[i]
	}
	if len(known) == 0 {
		p.players = append(p.players, name.player)
	}
	c := &pooledCurve{curve: curve{curveName: name}}
	p.curves[name.player] = append(known, c)
	return c
}

// list is the inverse of [pooler.curves] for the pooled plots.
func (p *plotPool) list(confidence float64) jsontext.Value {
	return arrayOf(p.players, func(player string) []byte {
		var data []object
		for _, c := range p.curves[player] {
			for i := range c.points {
				c.points[i].setFloat(pointMeanKey, c.estimates[i].Mean())
				c.points[i].setFloat(pointErrorKey, c.estimates[i].Error()/stats.Z95*confidence)
			}
			if c.stat == "" {
				data = append(data, c.points...)
			} else {
				data = append(data, object{{key: c.stat, value: array(c.points)}})
			}
		}
		return object{{key: "name", value: appendString(nil, player)}, {key: "data", value: array(data)}}.bytes()
	})
}
