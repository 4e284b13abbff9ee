package api

// Leaders is the top of a live sim's ranking so far: its front-runners. The name is that of the API's route.
type Leaders struct {
	Metric        string `json:"metric"`
	LowerIsBetter bool   `json:"lower_is_better"`
	// OfActors says that actors are ranked, not sets. Baseline is then one of them.
	OfActors bool `json:"of_actors,omitempty"`
	// Chunks counts the finished chunks behind the figures. It trails
	// Status.ChunksDone while a long journal is still being read.
	Chunks int `json:"chunks"`
	// Sets counts those that have figures and have not failed.
	Sets     int      `json:"sets"`
	Baseline *Leader  `json:"baseline,omitempty"`
	Top      []Leader `json:"top"`
}

// Leader is the result so far of one set, or of the baseline.
type Leader struct {
	Name string  `json:"name"`
	Mean float64 `json:"mean"`
	// Error is the half-width of the 95% interval.
	Error float64 `json:"error"`
}

// Tail is the end of SimC's output in one chunk.
type Tail struct {
	Chunk   int    `json:"chunk"`
	Node    string `json:"node"`
	Running bool   `json:"running"`
	Text    string `json:"text"`
}
