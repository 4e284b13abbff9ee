// Package jobs holds the Nomad jobspecs that `simfleet install` registers.
//
// It is not meant for other programs, and stays importable only because a release exported it.
package jobs

import _ "embed"

// The IDs of the jobs.
const (
	SubmitID     = "simfleet"
	DispatcherID = "simfleet-dispatcher"
	ChunkID      = "simfleet-chunk"
	SpotWatchID  = "simfleet-spot-watch"
)

// Submit is the job that users dispatch.
//
//go:embed simfleet.nomad.hcl
var Submit string

// Dispatcher is the service that runs all sims.
//
//go:embed simfleet-dispatcher.nomad.hcl
var Dispatcher string

// Chunk is the job that the dispatcher dispatches for each attempt.
//
//go:embed simfleet-chunk.nomad.hcl
var Chunk string

// SpotWatch is the system job that watches for the cloud's notices.
//
//go:embed simfleet-spot-watch.nomad.hcl
var SpotWatch string
