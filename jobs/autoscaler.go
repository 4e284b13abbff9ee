package jobs

import _ "embed"

// Autoscaler is the Nomad Autoscaler with simfleet's plugin, which `simfleet bootstrap` registers.
//
//go:embed simfleet-autoscaler.nomad.hcl
var Autoscaler string
