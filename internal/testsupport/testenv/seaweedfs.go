package testenv

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/local/agents"
)

// SeaweedServer is a real S3 server, which checks signatures. A second Start
// takes about 20 s, so for a short outage pause it with SIGSTOP.
type SeaweedServer struct {
	*agents.Process
	agents.S3Access
}

// SeaweedFS starts a real S3 server, with random keys and no buckets, that ends
// with the test.
func SeaweedFS(t testing.TB) *SeaweedServer {
	t.Helper()
	portFlags := []string{
		"s3.port", "s3.port.grpc", "master.port", "master.port.grpc",
		"volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc",
	}
	ports := Ports(t, len(portFlags))
	s3URL, masterURL, volumeURL := agents.URL(ports[0]), agents.URL(ports[2]), agents.URL(ports[4])
	args := []string{
		"-logtostderr", "server", "-s3", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-s3.port.iceberg=0",
		// Every bucket takes several volumes, and the disk may be nearly full.
		"-master.volumeSizeLimitMB=256", "-volume.max=1000", "-volume.minFreeSpace=0",
		"-volume.preStopSeconds=0",
		"-s3.iam.readOnly=false", // for AddKeys and Revoke
		// By default these go to /tmp, and stay there after a kill.
		"-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock",
	}
	for i, flag := range portFlags {
		args = append(args, fmt.Sprintf("-%s=%d", flag, ports[i]))
	}

	access := agents.S3Access{Endpoint: s3URL, AccessKey: rand.Text(), SecretKey: rand.Text()}
	client, err := minio.New(strings.TrimPrefix(s3URL, "http://"), &minio.Options{
		Creds:      credentials.NewStaticV4(access.AccessKey, access.SecretKey, ""),
		Region:     agents.S3Region,
		Transport:  &http.Transport{DisableKeepAlives: true},
		MaxRetries: 1,
	})
	require.NoError(t, err)
	process := agents.NewProcess(agents.Program{
		Name: "seaweedfs", Dir: t.TempDir(), Binary: Tool(t, "weed"), Args: args, Ports: ports,
		Env: []string{"AWS_ACCESS_KEY_ID=" + access.AccessKey, "AWS_SECRET_ACCESS_KEY=" + access.SecretKey},
		Ready: func(ctx context.Context) error {
			// Objects can be read and written once the master knows the volume server.
			if err := agents.Probe(ctx, masterURL+"/dir/status", strings.TrimPrefix(volumeURL, "http://")); err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
			defer cancel()
			_, err := client.ListBuckets(ctx)
			return err
		},
	})
	// Cleanups run last to first, so this one runs after the server has ended.
	t.Cleanup(func() { removeSeaweedSockets(t, ports) })
	return start(t, &SeaweedServer{Process: process, S3Access: access})
}

// removeSeaweedSockets removes the sockets that SeaweedFS always puts in /tmp.
func removeSeaweedSockets(t testing.TB, ports []int) {
	for _, port := range ports {
		sockets, _ := filepath.Glob(fmt.Sprintf("/tmp/seaweedfs-*-grpc-%d.sock", port)) // The pattern is valid.
		for _, socket := range sockets {
			assert.NoError(t, os.Remove(socket))
		}
	}
}
