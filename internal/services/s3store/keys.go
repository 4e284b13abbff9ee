package s3store

import (
	"fmt"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// This file is the layout of the bucket. S3 cannot refuse the writes of a deposed
// leader or of a worker that was given up on. So each key that they can write either
// has the same content whoever writes it, or counts only once a record points to it.

// ChunkJobKey holds the last definition of the chunk job that was seen in Nomad.
const ChunkJobKey = "nomad/simfleet-chunk.json"

// BackfillKey says how far the history has come with the sims that ended before it existed.
const BackfillKey = "history/backfill.json"

// UploadKey holds an uploaded input as it arrived.
func UploadKey(hash string) string { return "uploads/" + hash }

// UploaderKey exists if a tenant has uploaded an input. It starts with
// UploadKey, and so expires with the input.
func UploaderKey(hash string, t sim.Tenant) string { return UploadKey(hash) + "." + string(t) }

// AliasKey holds the ID of the sim that a Nomad job submitted. With ACLs on, both IDs start with the tenant's name.
func AliasKey(jobID string) string { return "aliases/" + Hash([]byte(jobID)) }

// Sim is the ID of a sim, and names its objects.
type Sim string

// Prefix starts every key of the sim.
func (s Sim) Prefix() string { return "sims/" + string(s) + "/" }

// Text holds the input as the user wrote it.
func (s Sim) Text(hash string) string { return s.Prefix() + "input/" + hash + "/input.txt" }

// Flat holds the input with its includes and variables expanded, after it has passed
// the checks for unsafe options. Its hash identifies the input.
func (s Sim) Flat(hash string) string { return s.Prefix() + "input/" + hash + "/flat.simc" }

// Notices holds the notices for the user that arose from parsing the input.
func (s Sim) Notices(hash string) string { return s.Prefix() + "input/" + hash + "/notices.json" }

// Plan holds the pieces of a round.
func (s Sim) Plan(hash string) string { return s.Prefix() + "rounds/" + hash + ".json" }

// Page holds a batch of older entries of the journal, the list of the sim's accepted results.
func (s Sim) Page(hash string) string { return s.Prefix() + "journal/" + hash + ".json" }

// ChunkInput holds what SimC runs for a chunk.
func (s Sim) ChunkInput(chunk int) string {
	return fmt.Sprintf("%schunks/%d/input.simc", s.Prefix(), chunk)
}

// Bundle holds a chunk's validated result, under its hash.
func (s Sim) Bundle(e sim.Entry) string {
	return fmt.Sprintf("%schunks/%d/%s.zip", s.Prefix(), e.Chunk, e.Bundle)
}

// Drops starts the keys of all drops.
func (s Sim) Drops() string { return s.Prefix() + "drops/" }

// Drop is where an attempt's worker puts its result. It may be overwritten at any time.
func (s Sim) Drop(a sim.Attempt) string {
	return fmt.Sprintf("%s%d.%d.zip", s.Drops(), a.Chunk, a.Number)
}

// Result holds one of the result files. dir is the hash of data.json.
func (s Sim) Result(dir, name string) string { return s.Prefix() + "result/" + dir + "/" + name }

// Records starts the keys of the sim's ended records.
func (s Sim) Records() string { return s.Prefix() + "records/" }

// Record holds the record of an ended sim. A sim that is retried ends again, so life
// counts its retries, and the record with the highest life counts.
func (s Sim) Record(life int) string { return fmt.Sprintf("%s%06d.json", s.Records(), life) }

// Tombstone exists while the sim with that secret is being deleted. A later sim with the same ID
// has another secret, so a late write cannot harm it.
func (s Sim) Tombstone(secret string) string { return s.tombstones() + Hash([]byte(secret)) }

// tombstones are among the records, so that the listing which finds the last record shows them too.
func (s Sim) tombstones() string { return s.Records() + "deleted-" }

// Revocations starts the keys that count how often the sim's shared links were revoked.
func (s Sim) Revocations() string { return s.Prefix() + "revoked/" }
