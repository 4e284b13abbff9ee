package spotwatch

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The client would talk to Amazon, so the test makes no call with it.
func TestTheEndpointForS3DoesNotRedirectAutoScaling(t *testing.T) {
	t.Setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
	client := newEC2(Settings{Cloud: AWS, MetadataAddr: "http://127.0.0.1:1"}, http.DefaultClient)
	assert.Nil(t, client.autoScaling.Options().BaseEndpoint)
}
