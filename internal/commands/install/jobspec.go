package install

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	nomadapi "github.com/hashicorp/nomad/api"
	"github.com/zclconf/go-cty/cty"

	"github.com/simfleet/simfleet/jobs"
)

// variables has a jobspec's variables by their names, with a list's elements
// joined by commas. One that is absent or empty is at its default.
type variables map[string]string

var jobspecs = map[string]string{
	jobs.ChunkID: jobs.Chunk, jobs.SubmitID: jobs.Submit, jobs.SpotWatchID: jobs.SpotWatch, jobs.DispatcherID: jobs.Dispatcher,
}

// parseJob has Nomad turn an embedded jobspec into a job. That stores nothing.
func parseJob(ctx context.Context, client *nomadapi.Client, id string, vars variables) (*nomadapi.Job, error) {
	file := hclwrite.NewEmptyFile()
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		// Nomad converts a string to the variable's type.
		switch text := vars[name]; {
		case text == "":
		case name == "ports" || name == "allow_hosts":
			var list []cty.Value
			for _, element := range splitList(text) {
				list = append(list, cty.StringVal(element))
			}
			file.Body().SetAttributeValue(name, cty.ListVal(list))
		default:
			file.Body().SetAttributeValue(name, cty.StringVal(text))
		}
	}
	// Jobs().ParseHCLOpts makes the same request, but takes no context.
	var job *nomadapi.Job
	request := &nomadapi.JobsParseRequest{JobHCL: jobspecs[id], Variables: string(file.Bytes())}
	if _, err := client.Raw().Write("/v1/jobs/parse", request, &job, writeOptions(ctx)); err != nil {
		return nil, fmt.Errorf("have Nomad at %s parse the job %s: %w", client.Address(), id, err)
	}
	return job, nil
}

// variablesOf is the inverse of parseJob, for the jobspecs of every release. It reads the job itself,
// since Nomad has a job's source only if the CLI sent it. The result lacks a variable that left no trace in the job.
func variablesOf(job *nomadapi.Job) variables {
	if job == nil || len(job.TaskGroups) == 0 || len(job.TaskGroups[0].Tasks) == 0 {
		return nil
	}
	group := job.TaskGroups[0]
	task := group.Tasks[0]
	args := commandLine(task)
	vars := variables{"driver": task.Driver, "node_pool": valueOf(job.NodePool), "api_ca": task.Env["SIMFLEET_CACERT"]}
	if len(args) > 0 {
		vars["binary"] = sourceOf(task, args[0])
	}
	if task.Resources != nil {
		vars["memory"] = numberText(valueOf(task.Resources.MemoryMB))
	}
	switch valueOf(job.ID) {
	case jobs.ChunkID:
		vars["image"], _ = task.Config["image"].(string)
		vars["simc"] = sourceOf(task, flagValues(args, "--simc"))
		vars["threads"] = strings.TrimLeft(flagValues(args, "--threads"), "0")
		port := staticPort(group)
		vars["slot_port"], vars["slot_network"] = numberText(port.Value), port.HostNetwork
		if volume := group.Volumes["engines"]; volume != nil {
			vars["engine_volume"] = volume.Source
		} else if Driver(task.Driver) != RawExec {
			vars["engine_volume"] = ""
		}
	case jobs.DispatcherID:
		var ports []string
		for _, replica := range job.TaskGroups {
			ports = append(ports, strconv.Itoa(staticPort(replica).Value))
		}
		maps.Copy(vars, variables{
			"ports": strings.Join(ports, ","), "nomad_addr": task.Env["NOMAD_ADDR"], "consul_addr": task.Env["CONSUL_HTTP_ADDR"],
			"s3_endpoint": task.Env["AWS_ENDPOINT_URL"], "s3_region": task.Env["AWS_REGION"], "bucket": task.Env["SIMFLEET_BUCKET"],
			"profiles": flagValues(args, "--profiles"), "public_url": flagValues(args, "--public-url"), "allow_hosts": flagValues(args, "--allow-host"),
			"allow_unauthenticated": switchText(slices.Contains(args, "--allow-unauthenticated")),
		})
	case jobs.SpotWatchID:
		vars["nomad_addr"] = task.Env["NOMAD_ADDR"]
		for _, name := range []string{"cloud", "metadata_addr", "autoscaling_endpoint", "hook", "flush_hook", "hook_timeout"} {
			vars[name] = flagValues(args, "--"+strings.ReplaceAll(name, "_", "-"))
		}
	}
	return vars
}

// commandLine returns a task's program and its arguments.
func commandLine(task *nomadapi.Task) []string {
	texts := func(key string) (list []string) {
		elements, _ := task.Config[key].([]any)
		for _, element := range elements {
			list = append(list, fmt.Sprint(element))
		}
		return list
	}
	program, _ := task.Config["command"].(string)
	if entrypoint := texts("entrypoint"); len(entrypoint) > 0 {
		program = entrypoint[len(entrypoint)-1]
	}
	return append([]string{program}, texts("args")...)
}

// flagValues returns what follows each use of a flag, joined by commas.
func flagValues(args []string, flag string) string {
	var found []string
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, flag+"="); ok {
			found = append(found, value)
		} else if arg == flag && i+1 < len(args) {
			found = append(found, args[i+1])
		}
	}
	return strings.Join(found, ",")
}

// sourceOf returns the URL from which a task downloads a program, or else the program's path.
func sourceOf(task *nomadapi.Task, program string) string {
	name, downloaded := strings.CutPrefix(program, "${NOMAD_TASK_DIR}/")
	for _, artifact := range task.Artifacts {
		if downloaded && valueOf(artifact.RelativeDest) == "local/"+name {
			return valueOf(artifact.GetterSource)
		}
	}
	return program
}

func staticPort(group *nomadapi.TaskGroup) nomadapi.Port {
	for _, network := range group.Networks {
		if len(network.ReservedPorts) > 0 {
			return network.ReservedPorts[0]
		}
	}
	return nomadapi.Port{}
}

// valueOf reads one of the optional fields of Nomad's API.
func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
