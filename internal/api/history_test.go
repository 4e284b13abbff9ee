package api

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/internal/domain/ranking"
)

func TestAWinnerClaimsNoMoreThanItsRanking(t *testing.T) {
	base := &ranking.Row{Name: "Hero", Mean: 100, Error: 1, Iterations: 50}
	row := ranking.Row{Name: "Ring", Mean: 101, Error: 1, Gain: 1, GainError: 1.4, Iterations: 50}
	unsure, once := row, row
	unsure.GainErrorUnknown = true
	once.Error, once.GainError, once.Iterations = 0, 0, 1
	for name, c := range map[string]struct {
		summary ranking.Summary
		want    *Winner
	}{
		"no sets":   {ranking.Summary{Baseline: base}, nil},
		"one actor": {ranking.Summary{OfActors: true, Baseline: base, Top: []ranking.Row{*base}}, nil},
		"the reference actor wins": {
			ranking.Summary{OfActors: true, Verdict: "v", KeepBaseline: true, Baseline: base, Top: []ranking.Row{*base}}, &Winner{Name: "Hero", KeepBaseline: true},
		},
		"no baseline":      {ranking.Summary{Verdict: "v", Top: []ranking.Row{row}}, &Winner{Name: "Ring"}},
		"an unknown error": {ranking.Summary{Verdict: "v", Baseline: base, Top: []ranking.Row{unsure}}, &Winner{Name: "Ring", Gain: new(1.0)}},
		"no stored verdict": {
			ranking.Summary{TotalSets: 1, Baseline: base, Top: []ranking.Row{row}}, &Winner{Name: "Ring", Gain: new(1.0), GainError: new(1.4), KeepBaseline: true},
		},
		"no stored verdict, and one sample": {
			ranking.Summary{TotalSets: 1, Baseline: base, Top: []ranking.Row{once}}, &Winner{Name: "Ring", Gain: new(1.0), KeepBaseline: true},
		},
	} {
		assert.Equal(t, c.want, WinnerOf(c.summary), name)
	}
}

func TestADeletionWhoseAnswerWasLostSucceeds(t *testing.T) {
	var deleted atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !deleted.Swap(true) {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(http.StatusNotFound)
	}))
	defer server.Close()
	client := NewClient(time.Minute, server.URL)
	assert.NoError(t, client.Delete(t.Context(), "gear"))
	assert.True(t, HasCode(client.Delete(t.Context(), "gear"), http.StatusNotFound))
}
