package agents

import (
	"context"
	"strconv"
)

// Moto is a server that answers like AWS, and keeps its state in memory.
type Moto struct {
	Process
	// Addr is the endpoint of every AWS API.
	Addr string
}

// NewMoto describes a server that lives in dir, an absolute path. Moto fetches
// some URLs that requests name, and has an AWS client of its own: all such
// traffic goes to proxy, and the client asks no metadata service for keys.
func NewMoto(binary, dir string, port int, proxy string) *Moto {
	m := &Moto{Addr: URL(port)}
	m.Process = Process{
		name: "moto", dir: dir, binary: binary,
		ports: []int{port},
		prepare: func(context.Context) ([]string, []string, error) {
			return []string{"--host", "127.0.0.1", "--port", strconv.Itoa(port)}, []string{
				"http_proxy=" + proxy,
				"https_proxy=" + proxy,
				"AWS_EC2_METADATA_DISABLED=true",
				"AWS_CONFIG_FILE=" + dir + "/absent",
				"AWS_SHARED_CREDENTIALS_FILE=" + dir + "/absent",
				"DOCKER_HOST=unix://" + dir + "/absent.sock",
			}, nil
		},
		ready: func(ctx context.Context) error { return probe(ctx, m.Addr+"/moto-api/data.json", "") },
	}
	return m
}
