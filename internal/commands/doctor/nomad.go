package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/services/nomadclient"
)

const fixToken = "Set NOMAD_TOKEN to a management token, or to one with the policy simfleet-operator."

func query(ctx context.Context) *nomad.QueryOptions { return new(nomad.QueryOptions).WithContext(ctx) }

func (e *exam) checkNomad(ctx context.Context) {
	var leader string
	// Status().Leader takes no context.
	_, err := e.Nomad.Raw().Query("/v1/status/leader", &leader, query(ctx))
	if err == nil {
		e.secured, err = nomadclient.HasACLs(ctx, e.Nomad)
	}
	if err != nil {
		e.note(Nomad, Fault, err.Error(), "Start Nomad with enough servers to elect a leader, or correct NOMAD_ADDR. "+
			"With TLS it begins with https://, and NOMAD_CACERT, NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY apply.")
		return
	}
	acls := "off"
	if e.secured {
		acls = "on"
		e.Nomad.SetNamespace(nomadclient.SystemNamespace)
	}
	if _, _, err := e.Nomad.Jobs().Info(nomadclient.ChunkJob, query(ctx)); nomadclient.Denied(err) {
		e.note(Nomad, Fault, "ACLs are on, and the token may not read the namespace "+nomadclient.SystemNamespace, fixToken)
		return
	}
	e.nomadAnswers = true
	e.ok(Nomad, "%s has the leader %s; ACLs are %s", e.Nomad.Address(), leader, acls)
	e.checkServerVersions(ctx)
}

// checkServerVersions warns of hashicorp/nomad 28187. When a job is purged while a client fetches
// its allocation, these servers send the client a nil one, on which it panics. The dispatcher purges every chunk.
func (e *exam) checkServerVersions(ctx context.Context) {
	var servers nomad.ServerMembers
	// Agent().Members takes no context.
	if _, err := e.Nomad.Raw().Query("/v1/agent/members", &servers, query(ctx)); err != nil {
		e.reportReadError(Nomad, "the servers' versions", err)
		return
	}
	var affected []string
	for _, server := range servers.Members {
		version := server.Tags["build"]
		if suffix := strings.IndexAny(version, "+-:"); suffix >= 0 {
			version = version[:suffix]
		}
		if server.Status == "alive" && slices.Contains([]string{"2.0.1", "2.0.2", "2.0.3"}, version) {
			affected = append(affected, fmt.Sprintf("%s (%s)", server.Name, version))
		}
	}
	if len(affected) > 0 {
		e.note(Nomad, Warning, "servers of 2.0.1 to 2.0.3 can make Nomad's clients panic when a job is purged, as every chunk is: "+strings.Join(affected, ", "),
			"Upgrade the servers to 2.0.4 or later. See hashicorp/nomad 28187.")
	}
}

// reportReadError reports a failed read from Nomad. If the token was refused, the
// check counts as skipped, since the cluster itself may be fine.
func (e *exam) reportReadError(part Part, what string, err error) {
	if nomadclient.Denied(err) {
		e.note(part, Skipped, "the token may not read "+what, fixToken)
		return
	}
	e.note(part, Fault, fmt.Sprintf("cannot read %s: %v", what, err), "See the log of the Nomad agent at "+e.Nomad.Address()+".")
}

// lastFailure returns Nomad's message on why an allocation's task last ended or did not start.
func lastFailure(tasks map[string]*nomad.TaskState) string {
	failures := []string{nomad.TaskSetupFailure, nomad.TaskDriverFailure, nomad.TaskFailedValidation, nomad.TaskArtifactDownloadFailed, nomad.TaskTerminated}
	for _, state := range tasks {
		for _, event := range slices.Backward(state.Events) {
			if slices.Contains(failures, event.Type) {
				return event.DisplayMessage
			}
		}
	}
	return "Nomad gives no reason"
}
