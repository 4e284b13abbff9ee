package nomad

import _ "embed"

// Templates has a client's templates outlast an outage of Nomad's servers.
//
//go:embed templates.hcl
var Templates string
