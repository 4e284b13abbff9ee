// Package policies embeds the Nomad Autoscaler's policies and an example calendar, so
// that the simfleet binary needs no other files to start an autoscaled local cluster.
//
// It is not meant for other programs, and stays importable only because a release exported it.
package policies

import "embed"

// FS has the policies at its root, and the calendar in calendars.
//
//go:embed *.hcl calendars
var FS embed.FS
