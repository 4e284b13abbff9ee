package s3store

import "context"

// deletedPrefix starts every DeletedKey.
const deletedPrefix = "deleted/"

// DeletedKey says that the sim with that secret was deleted on request, so that no backup brings it back.
func DeletedKey(secret string) string { return deletedPrefix + Hash([]byte(secret)) }

// SharedPrefixes start the keys that a backup takes besides the sims' own and the builds. Their order is one in
// which a copy misses nothing: usage moves from entries to days, and a marker is written before its objects.
// The history is left out because it follows from the records, and the chunk job because it belongs to one Nomad.
func SharedPrefixes() []string {
	return []string{UploadKey(""), "aliases/", "offers/", webhookPrefix, deletedPrefix, AllUsageEntries, AllUsageDays, markerPrefix}
}

// AllSamples starts the keys of a sim's Samples.
func (s Sim) AllSamples() string { return s.Prefix() + "samples/" }

// HasBucket reports whether the bucket exists, and does not create it.
func (s *Store) HasBucket(ctx context.Context) (bool, error) {
	exists, err := s.exists(ctx)
	return exists, wrap("look for the bucket", s.cfg.Bucket, err)
}
