package agents

import "context"

// Program describes a server that this package has no type for, such as one
// that only tests need.
type Program struct {
	Name string
	// Dir is its working directory, an absolute path.
	Dir    string
	Binary string
	Args   []string
	// Env is added to the few variables that every agent inherits.
	Env []string
	// Ports are the loopback ports that it binds. It starts only if they are free.
	Ports []int
	// Ready returns nil once the server can serve.
	Ready func(ctx context.Context) error
}

// NewProcess returns a handle that runs the program like any other agent.
func NewProcess(p Program) *Process {
	return &Process{
		name: p.Name, dir: p.Dir, binary: p.Binary, ports: p.Ports, ready: p.Ready,
		prepare: func(context.Context) ([]string, []string, error) { return p.Args, p.Env, nil },
	}
}

// Probe returns nil if url answers 200 with a body that contains want. It is
// what Program.Ready needs for most servers.
func Probe(ctx context.Context, url, want string) error {
	return probeWith(ctx, probeClient, url, want)
}
