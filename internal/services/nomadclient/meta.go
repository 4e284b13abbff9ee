package nomadclient

// The dynamic node meta that spot-watch sets.
const (
	// MetaNotice is when the cloud will take the node, in RFC 3339.
	MetaNotice = "simfleet.notice"
	// MetaAtRisk is "true" once the cloud has recommended replacing the node.
	MetaAtRisk = "simfleet.at_risk"
)
