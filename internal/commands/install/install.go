// Package install registers simfleet's jobs with a Nomad cluster, and changes them later.
// Inspect reads what is installed, Installed.Plan works out what a Config changes, and
// Plan.Apply does that.
package install

import (
	"context"
	"fmt"
	"slices"

	nomadapi "github.com/hashicorp/nomad/api"
)

// Run installs simfleet, or changes what cfg names of an installation. It waits until every replica
// of the dispatcher is healthy, and returns their URLs in the order of the ports. Running it again
// with the same Config and program restarts nothing. It honours the standard NOMAD_* variables.
func Run(ctx context.Context, cfg Config) (addrs []string, err error) {
	if err := cfg.CheckValues(); err != nil {
		return nil, err
	}
	client, err := Connect(cfg.NomadAddr)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	plan, err := inspectAndPlan(ctx, client, cfg)
	if err != nil {
		return nil, err
	}
	return plan.Apply(ctx)
}

// Register is Run for a Nomad in which no dispatcher runs: it returns without waiting.
// It writes nothing unless all jobspecs parse.
func Register(ctx context.Context, client *nomadapi.Client, cfg Config) (*Registration, error) {
	plan, err := inspectAndPlan(ctx, client, cfg)
	if err != nil {
		return nil, err
	}
	return plan.register(ctx, nil)
}

func inspectAndPlan(ctx context.Context, client *nomadapi.Client, cfg Config) (*Plan, error) {
	installed, err := Inspect(ctx, client)
	if err != nil {
		return nil, err
	}
	if cfg.NomadAddr == "" && !installed.Exists() {
		cfg.NomadAddr = client.Address()
	}
	return installed.Plan(ctx, cfg)
}

// Connect returns a client of the Nomad at addr or, if that is empty, at NOMAD_ADDR.
func Connect(addr string) (*nomadapi.Client, error) {
	config := nomadapi.DefaultConfig()
	if addr != "" {
		config.Address = addr
	}
	client, err := nomadapi.NewClient(config)
	if err != nil {
		return nil, fmt.Errorf("connect to Nomad: %w", err)
	}
	return client, nil
}

func queryIn(ctx context.Context, namespace string) *nomadapi.QueryOptions {
	return (&nomadapi.QueryOptions{Namespace: namespace}).WithContext(ctx)
}

func writeIn(ctx context.Context, namespace string) *nomadapi.WriteOptions {
	return (&nomadapi.WriteOptions{Namespace: namespace}).WithContext(ctx)
}

func queryOptions(ctx context.Context) *nomadapi.QueryOptions {
	return new(nomadapi.QueryOptions).WithContext(ctx)
}

func writeOptions(ctx context.Context) *nomadapi.WriteOptions {
	return new(nomadapi.WriteOptions).WithContext(ctx)
}

func hasPool(ctx context.Context, client *nomadapi.Client, name string) (bool, error) {
	pools, _, err := client.NodePools().PrefixList(name, queryOptions(ctx))
	if err != nil {
		return false, fmt.Errorf("list the node pools: %w", err)
	}
	return slices.ContainsFunc(pools, func(pool *nomadapi.NodePool) bool { return pool.Name == name }), nil
}

// ensurePool creates a pool that is missing, and leaves an operator's own as it is.
func ensurePool(ctx context.Context, client *nomadapi.Client, name string) error {
	if exists, err := hasPool(ctx, client, name); exists || err != nil {
		return err
	}
	pool := &nomadapi.NodePool{Name: name, Description: "Nodes that run simfleet's chunks and may vanish at any moment."}
	if _, err := client.NodePools().Register(pool, writeOptions(ctx)); err != nil {
		return fmt.Errorf("create the node pool %q: %w", name, err)
	}
	return nil
}
