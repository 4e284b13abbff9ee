package api_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
)

func TestASimHasTheCommonFilesAndTheKnownOnesThatItLists(t *testing.T) {
	assert.Equal(t, api.ResultFiles(), api.FilesOf(&ranking.Summary{}), "a result that an earlier version stored")
	listed := &ranking.Summary{Files: []string{api.DataJSON, "../elsewhere", api.PlotCSV}}
	assert.Equal(t, append(api.ResultFiles(), api.PlotCSV), api.FilesOf(listed))
}
