package agents

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// S3Region is the region that the local S3 servers are addressed with.
const S3Region = "us-east-1"

// S3Access is what a client needs to use an S3 server.
type S3Access struct {
	// Endpoint is the server's URL.
	Endpoint  string
	AccessKey string
	SecretKey string
}

// SeaweedFS is a real S3 server, which checks signatures. A second Start takes
// about 20 s, so for a short outage pause it with SIGSTOP.
type SeaweedFS struct {
	Process
	S3Access
}

// NewSeaweedFS describes a server that lives in dir, an absolute path, with
// free ports and random keys.
func NewSeaweedFS(binary, dir string) (*SeaweedFS, error) {
	portFlags := []string{
		"s3.port", "s3.port.grpc", "master.port", "master.port.grpc",
		"volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc",
	}
	ports, err := FreePorts(len(portFlags))
	if err != nil {
		return nil, err
	}
	s := &SeaweedFS{S3Access: S3Access{Endpoint: URL(ports[0]), AccessKey: rand.Text(), SecretKey: rand.Text()}}
	client, err := minio.New(hostPort(ports[0]), &minio.Options{
		Creds:      credentials.NewStaticV4(s.AccessKey, s.SecretKey, ""),
		Region:     S3Region,
		Transport:  prober.Transport,
		MaxRetries: 1,
	})
	if err != nil {
		return nil, err
	}
	args := []string{
		"-logtostderr", "server", "-s3", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-s3.port.iceberg=0",
		// Every bucket takes several volumes, and the disk may be nearly full.
		"-master.volumeSizeLimitMB=256", "-volume.max=1000", "-volume.minFreeSpace=0",
		"-volume.preStopSeconds=0",
		// By default these go to /tmp, and stay there after a kill.
		"-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock",
	}
	for i, flag := range portFlags {
		args = append(args, fmt.Sprintf("-%s=%d", flag, ports[i]))
	}
	s.Process = Process{
		name: "seaweedfs", dir: dir, binary: binary, ports: ports,
		prepare: func(context.Context) ([]string, []string, error) {
			return args, []string{"AWS_ACCESS_KEY_ID=" + s.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s.SecretKey}, nil
		},
		ready: func(ctx context.Context) error {
			// Objects can be read and written once the master knows the volume server.
			if err := probe(ctx, URL(ports[2])+"/dir/status", hostPort(ports[4])); err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
			defer cancel()
			_, err := client.ListBuckets(ctx)
			return err
		},
	}
	return s, nil
}

// Close kills the server and removes the sockets that it always puts in /tmp.
func (s *SeaweedFS) Close() error {
	err := s.Process.Close()
	for _, port := range s.ports {
		sockets, _ := filepath.Glob(fmt.Sprintf("/tmp/seaweedfs-*-grpc-%d.sock", port))
		for _, socket := range sockets {
			err = errors.Join(err, os.Remove(socket))
		}
	}
	return err
}
