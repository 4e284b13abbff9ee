package aws

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/autoscaler-plugin/cloud"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

func TestABadConfigNamesItsKey(t *testing.T) {
	testenv.AWSKeys(t)
	_, err := New(t.Context(), Config{})
	assert.ErrorContains(t, err, "aws_region")
	_, err = New(t.Context(), Config{Region: "eu-west-1", Endpoint: "localhost:5000"})
	assert.ErrorContains(t, err, "aws_endpoint")
}

func TestEC2IsFoundInEveryPartition(t *testing.T) {
	testenv.AWSKeys(t)
	for region, want := range map[string]string{
		"eu-west-1":     "https://ec2.eu-west-1.amazonaws.com",
		"us-gov-west-1": "https://ec2.us-gov-west-1.amazonaws.com",
		"cn-north-1":    "https://ec2.cn-north-1.amazonaws.com.cn",
	} {
		endpoint, err := ec2Endpoint(t.Context(), "", sdk.Config{Region: region})
		require.NoError(t, err)
		assert.Equal(t, want, endpoint)
	}
}

func TestKeysComeFromAProfileAndByDefaultNeverFromTheMetadataService(t *testing.T) {
	f, _ := newFake(t)
	var asked atomic.Bool
	metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(true)
		http.NotFound(w, r)
	}))
	defer metadata.Close()
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", metadata.URL)
	for _, name := range []string{"AWS_EC2_METADATA_DISABLED", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} {
		t.Setenv(name, "")
	}
	try := func(c Config) error {
		c.Endpoint = f.url
		p, err := New(t.Context(), c)
		require.NoError(t, err)
		_, err = p.Describe(t.Context(), "pool")
		return err
	}
	assert.ErrorContains(t, try(Config{Region: "eu-west-1"}), "aws_instance_role")
	assert.False(t, asked.Load())
	assert.Error(t, try(Config{Region: "eu-west-1", InstanceRole: true}))
	assert.True(t, asked.Load())

	profile := "[profile ops]\r\nregion = eu-west-1\r\naws_access_key_id = id\r\naws_secret_access_key = secret\r\n"
	require.NoError(t, os.WriteFile(os.Getenv("AWS_CONFIG_FILE"), []byte(profile), 0o600))
	t.Setenv("AWS_PROFILE", "ops")
	assert.NoError(t, try(Config{}))
}

func TestANodeOfAnotherRegionIsForeign(t *testing.T) {
	_, p := newFake(t)
	for zone, want := range map[string]string{"eu-west-1b": "i-1", "us-east-1a": ""} {
		node := &nomad.Node{Attributes: map[string]string{"unique.platform.aws.instance-id": "i-1", "platform.aws.placement.availability-zone": zone}}
		assert.Equal(t, want, p.InstanceOf(node))
	}
}

func TestTheIAMPolicyAllowsExactlyTheCallsThatAreMade(t *testing.T) {
	var policy struct {
		Statement []struct {
			Sid    string
			Action []string
		}
	}
	require.NoError(t, json.Unmarshal([]byte(shipped(t, "aws/autoscaler-policy.json")), &policy))
	allowed := map[string][]string{}
	for _, statement := range policy.Statement {
		allowed[statement.Sid] = statement.Action
	}
	f, p := newFake(t)
	made := func() []string { return slices.Compact(slices.Sorted(slices.Values(f.calls))) }

	f.launch("i-1")
	f.group.Instances[0].ProtectedFromScaleIn = false
	describe(t, p, "pool")
	require.NoError(t, p.SetDesired(t.Context(), "pool", 3))
	require.NoError(t, p.SetDesired(t.Context(), "pool", 1))
	require.NoError(t, p.Terminate(t.Context(), "pool", "i-1"))
	_, err := p.Alive(t.Context(), []string{"i-1"})
	require.NoError(t, err)
	assert.ElementsMatch(t, slices.Concat(allowed["Read"], allowed["Scale"]), made())

	require.NoError(t, p.MirrorFloors(t.Context(), "pool", []cloud.Floor{floor(-1, 1), floor(1, 0)}))
	require.NoError(t, p.MirrorFloors(t.Context(), "pool", nil))
	assert.ElementsMatch(t, slices.Concat(slices.Collect(maps.Values(allowed))...), made())
}
