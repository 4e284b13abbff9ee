// Package nomad embeds agent configuration and ACL policies, so that the simfleet
// binary needs no other files to start a local cluster or secure a real one.
//
// It is not meant for other programs, and stays importable only because a release exported it.
package nomad

import _ "embed"

// Local keeps a Nomad agent on loopback. Every local agent loads it.
//
//go:embed local.hcl
var Local string

// DevServer adds to `nomad agent -dev` what the server of a local cluster needs.
//
//go:embed dev-server.hcl
var DevServer string

// SpotClient makes a Nomad agent a spot node.
//
//go:embed spot-client.hcl
var SpotClient string

// EngineCache gives a spot node the host volume in which it keeps engines under exec and docker.
//
//go:embed engine-cache.hcl
var EngineCache string

// SlotNetwork is the host network that SpotClient defines for the chunk job.
const SlotNetwork = "slot"

// LocalConsul is a single Consul server on loopback.
//
//go:embed consul/local.hcl
var LocalConsul string

// ConsulDispatcherPolicy is the policy of the dispatcher's token in Consul.
//
//go:embed consul/dispatcher-policy.hcl
var ConsulDispatcherPolicy string
