// Package install registers simfleet's jobs with a Nomad cluster.
package install

import (
	"context"
	"fmt"
	"slices"

	nomadapi "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/jobs"
)

// Run registers the jobs, waits until every replica of the dispatcher is
// healthy, and returns their URLs in the order of cfg.Ports. Running it again
// with the same Config restarts nothing. It honours the standard NOMAD_*
// variables.
func Run(ctx context.Context, cfg Config) (addrs []string, err error) {
	nomadConfig := nomadapi.DefaultConfig()
	if cfg.NomadAddr != "" {
		nomadConfig.Address = cfg.NomadAddr
	}
	cfg.NomadAddr = nomadConfig.Address
	client, err := nomadapi.NewClient(nomadConfig)
	if err != nil {
		return nil, fmt.Errorf("connect to Nomad: %w", err)
	}
	defer client.Close()
	registration, err := Register(ctx, client, cfg)
	if err != nil {
		return nil, err
	}
	return registration.Await(ctx)
}

// Register is the first half of Run: it returns without waiting for the
// dispatcher. It writes nothing unless all jobspecs parse.
func Register(ctx context.Context, client *nomadapi.Client, cfg Config) (*Registration, error) {
	if err := cfg.normalize(); err != nil {
		return nil, err
	}
	l, err := findNamespaceLayout(ctx, client, cfg.Tenants)
	if err != nil {
		return nil, err
	}
	// The dispatcher's job comes last, as it looks for the chunk job.
	specs := []jobspec{cfg.chunkJob(l), cfg.submitJob(l)}
	if !cfg.SpotWatch.Empty() {
		specs = append(specs, cfg.spotWatchJob(l))
	}
	specs = append(specs, cfg.dispatcherJob(l))
	parsed := make([]*nomadapi.Job, len(specs))
	for i, spec := range specs {
		// Jobs().ParseHCLOpts makes the same request, but takes no context.
		request := &nomadapi.JobsParseRequest{JobHCL: spec.source, Variables: string(spec.variables.Bytes())}
		if _, err := client.Raw().Write("/v1/jobs/parse", request, &parsed[i], writeOptions(ctx)); err != nil {
			return nil, fmt.Errorf("have Nomad at %s parse the job %s: %w", client.Address(), spec.id, err)
		}
	}
	if err := l.create(ctx, client); err != nil {
		return nil, err
	}
	if err := ensurePool(ctx, client, *parsed[0].NodePool); err != nil {
		return nil, err
	}
	inNamespace := func(namespace string) *nomadapi.WriteOptions {
		return (&nomadapi.WriteOptions{Namespace: namespace}).WithContext(ctx)
	}
	keys := &nomadapi.Variable{Path: "nomad/jobs/" + jobs.DispatcherID, Items: cfg.variableItems()}
	if _, _, err := client.Variables().Update(keys, inNamespace(l.system)); err != nil {
		return nil, fmt.Errorf("store the dispatcher's credentials in the Nomad variable %s: %w", keys.Path, err)
	}
	var registration *Registration
	for i, job := range parsed {
		for _, namespace := range specs[i].namespaces {
			response, _, err := client.Jobs().Register(job, inNamespace(namespace))
			if err != nil {
				return nil, fmt.Errorf("register the job %s: %w", *job.ID, err)
			}
			registration = &Registration{client: client, job: job, namespace: namespace, evalID: response.EvalID, index: response.EvalCreateIndex}
		}
	}
	return registration, nil
}

func queryOptions(ctx context.Context) *nomadapi.QueryOptions {
	return new(nomadapi.QueryOptions).WithContext(ctx)
}

func writeOptions(ctx context.Context) *nomadapi.WriteOptions {
	return new(nomadapi.WriteOptions).WithContext(ctx)
}

// ensurePool creates a pool that is missing, and leaves an operator's own as it is.
func ensurePool(ctx context.Context, client *nomadapi.Client, name string) error {
	pools, _, err := client.NodePools().PrefixList(name, queryOptions(ctx))
	if err != nil {
		return fmt.Errorf("list the node pools: %w", err)
	}
	if slices.ContainsFunc(pools, func(pool *nomadapi.NodePool) bool { return pool.Name == name }) {
		return nil
	}
	pool := &nomadapi.NodePool{Name: name, Description: "Nodes that run simfleet's chunks and may vanish at any moment."}
	if _, err := client.NodePools().Register(pool, writeOptions(ctx)); err != nil {
		return fmt.Errorf("create the node pool %q: %w", name, err)
	}
	return nil
}
