package simulate

import (
	"bytes"
	"fmt"
	"html"
	"slices"
	"time"
)

// Chart draws each result's pool over the day, as SVG.
func Chart(columns ...Column) []byte {
	const (
		left, top, width, height = 50, 40, 820, 280
		gridLines                = 4
	)
	colors := []string{"#888888", "#e69f00", "#0072b2"}
	most := 1
	for _, c := range columns {
		most = max(most, slices.Max(c.Pool))
	}
	step := (most + 10*gridLines - 1) / (10 * gridLines) * 10
	x := func(at time.Duration) float64 { return left + width*float64(at)/float64(day) }
	y := func(nodes int) float64 { return top + height - height*float64(nodes)/float64(step*gridLines) }

	var b bytes.Buffer
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13">`+"\n", left+width+30, top+height+30)
	b.WriteString(`<title>Nodes over a simulated day</title><rect width="100%" height="100%" fill="white"/><text x="8" y="22">nodes</text>` + "\n")
	for nodes := 0; nodes <= step*gridLines; nodes += step {
		fmt.Fprintf(&b, `<path d="M%d %.1fh%d" stroke="#dddddd"/><text x="%d" y="%.1[2]f" dy="4" text-anchor="end">%[5]d</text>`+"\n", left, y(nodes), width, left-6, nodes)
	}
	for hour := range 9 {
		fmt.Fprintf(&b, `<text x="%.1f" y="%d" text-anchor="middle">%02d:00</text>`+"\n", x(time.Duration(3*hour)*time.Hour), top+height+20, 3*hour)
	}
	for i, c := range columns {
		color := colors[i%len(colors)]
		fmt.Fprintf(&b, `<text x="%d" y="22" fill="%s" font-weight="bold">%s: %.0f node-hours</text>`+"\n", left+20+i*width/len(columns), color, html.EscapeString(c.Name), c.NodeHours())
		fmt.Fprintf(&b, `<polyline fill="none" stroke="%s" stroke-width="1.3" points="`, color)
		for n, nodes := range c.Pool[:min(len(c.Pool), int(day/sampleEvery)+1)] {
			fmt.Fprintf(&b, "%.1f,%.1f ", x(time.Duration(n)*sampleEvery), y(nodes))
		}
		b.WriteString("\"/>\n")
	}
	b.WriteString("</svg>\n")
	return b.Bytes()
}
