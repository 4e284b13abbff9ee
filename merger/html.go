package merger

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/report"
	"github.com/simfleet/simfleet/internal/support/stylesheet"
)

// standInBuild starts the build of every report that simc-standin writes.
const standInBuild = "stand-in "

func (r *Result) ranOnStandIn() bool {
	return slices.ContainsFunc(r.builds, func(build string) bool { return strings.HasPrefix(build, standInBuild) })
}

// maxPageProfile is the largest base that the page holds. Without it, the page shows a set's options but not what they change.
const maxPageProfile = 1 << 20

var (
	//go:embed page
	pageFiles embed.FS

	pageTemplate = template.Must(template.ParseFS(pageFiles, "page/index.html"))
	pageStyle    = stylesheet.Base + concatenate("page.css", "ranking.css", "figures.css")
	// The scripts become one module, so each sees the names of those before it.
	pageScript = stylesheet.Tables + concatenate(
		// What the sections are built from.
		"text.js", "options.js", "changes.js", "apply.js", "sets.js", "scenarios.js", "list.js", "rows.js", "figures.js",
		// One file for each section.
		"header.js", "answer.js", "details.js", "ranking.js", "race.js", "search.js", "actors.js", "weights.js", "plots.js", "breakdown.js", "problems.js",
		"start.js")

	// scriptSafeJSON escapes "<", so that no user's text can close the script element or open a comment in it.
	scriptSafeJSON = json.JoinOptions(jsontext.EscapeForHTML(true), jsontext.AllowInvalidUTF8(true))
)

func concatenate(names ...string) string {
	var all []byte
	for _, name := range names {
		text, err := pageFiles.ReadFile("page/" + name)
		if err != nil {
			panic(err)
		}
		all = append(all, text...)
	}
	return string(all)
}

// Page is what index.html tells beyond a sim's results. Any field may be left out.
type Page struct {
	Submitted time.Time
	// Input lets the page show what a set changes, and apply it. Captions name its items.
	Input    *input.Input
	Captions []input.Caption
	// Files are the result files beside the page, to which it links.
	Files []string
}

// pageData is what the page's template needs.
type pageData struct {
	ID         string
	StandIn    bool
	Files      []string
	Style      template.CSS
	Script     template.JS
	ScriptHash string
}

// overview is the data that the page needs apart from the sets, which are in blocks.
type overview struct {
	Summary     ranking.Summary `json:"summary"`
	Spread      *report.Figures `json:"spread,omitzero"` // of the baseline
	Actor       string          `json:"actor"`
	MetricTitle string          `json:"metric_title"`
	HasGains    bool            `json:"has_gains"`
	Sidegrades  int             `json:"sidegrades"`
	Race        *raceAdditions  `json:"race,omitzero"`
	Builds      []string        `json:"builds"`
	Chunks      int             `json:"chunks"`
	WallSeconds float64         `json:"wall_time_seconds"`
	BlockSize   int             `json:"block_size"`
	Submitted   time.Time       `json:"submitted,omitzero"`
	Baseline    baselineView    `json:"baseline"`
	Profile     *input.Profile  `json:"profile,omitzero"`
	Captions    []input.Caption `json:"captions"`
}

// WriteHTML is WritePage with the results alone.
func (r *Result) WriteHTML(w io.Writer) error { return r.WritePage(w, Page{}) }

// WritePage writes index.html: a page that needs no other file, with the sets as data that its script draws.
func (r *Result) WritePage(w io.Writer, page Page) error {
	out := bufio.NewWriterSize(w, writeBufferSize)
	hash := sha256.Sum256([]byte(pageScript))
	err := pageTemplate.Execute(out, pageData{
		ID:         r.sim.ID,
		Files:      page.Files,
		StandIn:    r.ranOnStandIn(),
		Style:      template.CSS(pageStyle),
		Script:     template.JS(pageScript),
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	})
	if err != nil {
		return err
	}
	if err := r.writeBlocks(out); err != nil {
		return err
	}
	// Last, so that the script can tell a file that was cut off.
	o, err := r.overview(page)
	if err != nil {
		return err
	}
	if err := writeData(out, "overview", o); err != nil {
		return err
	}
	printf(out, "</body>\n</html>\n")
	return out.Flush()
}

func writeData[T block | overview](out *bufio.Writer, class string, data *T) error {
	printf(out, `<script type="application/json" class="%s">`, class)
	err := json.MarshalWrite(out, data, scriptSafeJSON)
	printf(out, "</script>\n")
	return err
}

func (r *Result) overview(page Page) (*overview, error) {
	summary, err := r.Ranking(0)
	if err != nil {
		return nil, err
	}
	base := r.baseline.Report
	o := &overview{
		Summary: summary, Sidegrades: r.sidegrades, Actor: base.Actor(), MetricTitle: r.metricTitle, Race: r.race(),
		Builds: r.builds, Chunks: r.chunks, WallSeconds: r.sim.Elapsed.Seconds(), BlockSize: blockSize,
		Submitted: page.Submitted.UTC(), Captions: page.Captions,
	}
	o.Summary.Search = r.search
	o.HasGains = ranking.HasGains(o.Summary.Baseline)
	if figures, known := r.baselineFigures(); known {
		o.Spread = &figures
	}
	if page.Input != nil && r.HasRanking() {
		o.Profile = page.Input.Profile(r.playerNames(), maxPageProfile)
	}
	o.Baseline, err = r.baselineView()
	return o, err
}

func (r *Result) playerNames() (names []string) {
	for _, player := range r.baseline.Report.Players(r.sim.Metric) {
		names = append(names, player.Name)
	}
	return names
}
