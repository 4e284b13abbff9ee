package agents_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

const bucket = "sims"

func TestS3ServersKeepObjectsThroughAKill(t *testing.T) {
	embedded, seaweed := testenv.S3(t), testenv.SeaweedFS(t)
	assertOnLoopback(t, seaweed.PID())
	for server, access := range map[agents.Service]agents.S3Access{embedded: embedded.S3Access, seaweed: seaweed.S3Access} {
		t.Run(server.Name(), func(t *testing.T) {
			client := withBucket(t, access)
			large := noise(1, 17<<20) // More than one part.
			_, err := client.PutObject(t.Context(), bucket, "in/large", bytes.NewReader(large), int64(len(large)), minio.PutObjectOptions{})
			require.NoError(t, err)
			put, err := client.PresignedPutObject(t.Context(), bucket, "out/report", time.Hour)
			require.NoError(t, err)
			status, _ := call(t, http.MethodPut, put, "report")
			require.Equal(t, http.StatusOK, status)

			require.NoError(t, server.Kill())
			require.NoError(t, server.Start(t.Context()))

			get, err := client.PresignedGetObject(t.Context(), bucket, "out/report", time.Hour, nil)
			require.NoError(t, err)
			_, body := call(t, http.MethodGet, get, "")
			assert.Equal(t, "report", body)
			got, err := read(t, client, "in/large")
			require.NoError(t, err)
			assert.True(t, bytes.Equal(large, got), "wrote %d bytes, read %d", len(large), len(got))

			get.RawQuery = ""
			status, _ = call(t, http.MethodGet, get, "")
			assert.Equal(t, http.StatusForbidden, status)
		})
	}
}

func TestEmbeddedS3KeepsTheOldObjectWhenAnUploadBreaksOff(t *testing.T) {
	client := withBucket(t, testenv.S3(t).S3Access)
	put, err := client.PresignedPutObject(t.Context(), bucket, "report", time.Hour)
	require.NoError(t, err)
	call(t, http.MethodPut, put, "whole")

	conn, err := net.Dial("tcp", put.Host)
	require.NoError(t, err)
	defer conn.Close()
	fmt.Fprintf(conn, "PUT %s HTTP/1.1\r\nHost: %s\r\nContent-Length: 100\r\n\r\nhalf", put.RequestURI(), put.Host)
	require.NoError(t, conn.(*net.TCPConn).CloseWrite())
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.NotContains(t, string(answer), "200 OK")

	got, err := read(t, client, "report")
	require.NoError(t, err)
	assert.Equal(t, "whole", string(got))
}

func TestEmbeddedS3RefusesAnExpiredURL(t *testing.T) {
	client := withBucket(t, testenv.S3(t).S3Access)
	put, err := client.PresignedPutObject(t.Context(), bucket, "report", time.Second)
	require.NoError(t, err)
	assert.Eventually(t, func() bool {
		status, body := call(t, http.MethodPut, put, "late")
		return status == http.StatusForbidden && strings.Contains(body, "expired")
	}, patience, tick)
}

func TestEmbeddedS3ServesWholeObjectsWhileItsFileGrows(t *testing.T) {
	client := withBucket(t, testenv.S3(t).S3Access)
	var writers errgroup.Group
	for writer := range 4 {
		writers.Go(func() error {
			for round := range 8 {
				key, want := fmt.Sprint(writer, "/", round%3), noise(writer*8+round, (round+1)<<17)
				if _, err := client.PutObject(t.Context(), bucket, key, bytes.NewReader(want), int64(len(want)), minio.PutObjectOptions{}); err != nil {
					return err
				}
				got, err := read(t, client, key)
				if err != nil {
					return err
				}
				assert.True(t, bytes.Equal(want, got), "object %s", key)
			}
			return nil
		})
	}
	require.NoError(t, writers.Wait())
}

func withBucket(t *testing.T, access agents.S3Access) *minio.Client {
	t.Helper()
	client := testenv.S3Client(t, access)
	require.NoError(t, client.MakeBucket(t.Context(), bucket, minio.MakeBucketOptions{}))
	return client
}

func read(t *testing.T, client *minio.Client, key string) ([]byte, error) {
	object, err := client.GetObject(t.Context(), bucket, key, minio.GetObjectOptions{})
	if err != nil {
		return nil, err
	}
	defer object.Close()
	return io.ReadAll(object)
}

func call(t *testing.T, method string, target *url.URL, body string) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, target.String(), strings.NewReader(body))
	require.NoError(t, err)
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return resp.StatusCode, string(answer)
}

func noise(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(data)
	return data
}
