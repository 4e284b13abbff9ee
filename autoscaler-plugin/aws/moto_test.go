package aws

import (
	"bytes"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/autoscaler-plugin/cloud"
	"github.com/simfleet/simfleet/autoscaler-plugin/cloud/cloudtest"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// account is a moto server, in which every group comes from a shipped template.
type account struct {
	*Provider
	addr      string
	image     string
	downloads downloads
	stacks    int
}

type stack struct {
	name, spot, onDemand string
	outputs              map[string]string
}

func shipped(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testenv.Root(t), path))
	require.NoError(t, err)
	return string(text)
}

// ask returns the first element of that name in the answer of a service for
// which we have no client. Moto takes the service from the signature's scope.
func (a *account) ask(t *testing.T, service, query, element string) string {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, a.addr, strings.NewReader(query))
	require.NoError(t, err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20260101/"+a.region+"/"+service+"/aws4_request")
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	for decoder := xml.NewDecoder(bytes.NewReader(body)); ; {
		token, err := decoder.Token()
		require.NoError(t, err, "no %s in %s", element, body)
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == element {
			var text string
			require.NoError(t, decoder.DecodeElement(&text, &start))
			return text
		}
	}
}

func (a *account) cloudFormation() *cloudformation.Client {
	return cloudformation.New(cloudformation.Options{Region: a.region, BaseEndpoint: &a.addr, Credentials: a.scaling.Options().Credentials})
}

// create makes a stack from one of the shipped templates.
func (a *account) create(t *testing.T, template string, parameters map[string]string) stack {
	t.Helper()
	a.stacks++
	name := fmt.Sprint("stack", a.stacks)
	input := &cloudformation.CreateStackInput{
		StackName: &name, TemplateBody: sdk.String(shipped(t, template)), Capabilities: []cfntypes.Capability{cfntypes.CapabilityCapabilityIam},
	}
	for key, value := range parameters {
		input.Parameters = append(input.Parameters, cfntypes.Parameter{ParameterKey: &key, ParameterValue: &value})
	}
	_, err := a.cloudFormation().CreateStack(t.Context(), input)
	require.NoError(t, err)
	out, err := cloudformation.NewStackCreateCompleteWaiter(a.cloudFormation()).WaitForOutput(t.Context(), &cloudformation.DescribeStacksInput{StackName: &name}, time.Minute)
	require.NoError(t, err)
	s := stack{name: name, spot: name + "-spot", onDemand: name + "-on-demand", outputs: map[string]string{}}
	for _, output := range out.Stacks[0].Outputs {
		s.outputs[*output.OutputKey] = sdk.ToString(output.OutputValue)
	}
	return s
}

// deploy makes a stack from aws/pool.yaml, with the first release's parameters except those in without.
func (a *account) deploy(t *testing.T, without ...string) stack {
	t.Helper()
	parameters := map[string]string{
		"ImageId": a.image, "MaxNodes": "5", "NomadServers": "127.0.0.1:4747",
		"Subnets":        a.ask(t, "ec2", "Action=DescribeSubnets", "subnetId"),
		"SecurityGroups": a.ask(t, "ec2", "Action=DescribeSecurityGroups", "groupId"),
	}
	for _, program := range []string{"Nomad", "Simfleet", "Simc"} {
		parameters[program+"Url"], parameters[program+"Sha256"] = a.downloads.url(program), a.downloads.sum(t, program)
	}
	for _, key := range without {
		delete(parameters, key)
	}
	s := a.create(t, "aws/pool.yaml", parameters)
	require.Equal(t, s.spot+","+s.onDemand, s.outputs["Groups"])
	return s
}

// userData returns the script in the launch template STACK-role.
func (a *account) userData(t *testing.T, s stack, role string) string {
	t.Helper()
	script, err := base64.StdEncoding.DecodeString(a.ask(t, "ec2", "Action=DescribeLaunchTemplateVersions&LaunchTemplateName="+s.name+"-"+role, "userData"))
	require.NoError(t, err)
	assert.Less(t, len(script), 16<<10, "EC2's limit")
	if runtime.GOOS != "linux" {
		t.Skip("the script is for Linux")
	}
	return string(script)
}

func (a *account) raw(t *testing.T, name string) types.AutoScalingGroup {
	t.Helper()
	out, err := a.scaling.DescribeAutoScalingGroups(t.Context(), &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{name}})
	require.NoError(t, err)
	return out.AutoScalingGroups[0]
}

// Moto takes seconds to start, so these share one.
func TestOnMoto(t *testing.T) {
	testenv.AWSKeys(t)
	a := &account{addr: testenv.Moto(t).Addr, downloads: newDownloads(t)}
	var err error
	a.Provider, err = New(t.Context(), Config{Region: "eu-west-1", Endpoint: a.addr})
	require.NoError(t, err)
	a.image = a.ask(t, "ec2", "Action=DescribeImages", "imageId")

	t.Run("the shared suite", func(t *testing.T) {
		cloudtest.Run(t, func(t *testing.T) (cloud.Provider, string) { return a.Provider, a.deploy(t).spot })
	})

	t.Run("the template makes a spot group and an on-demand one", func(t *testing.T) {
		s := a.deploy(t)
		for name, onDemand := range map[string]int32{s.spot: 0, s.onDemand: 100} {
			g := a.raw(t, name)
			assert.Equal(t, &onDemand, g.MixedInstancesPolicy.InstancesDistribution.OnDemandPercentageAboveBaseCapacity)
			assert.Greater(t, len(g.MixedInstancesPolicy.LaunchTemplate.Overrides), 1)
			require.Len(t, g.Tags, 1)
			for _, policy := range []string{"aws/autoscaler-policy.json", "aws/node-policy.json"} {
				assert.Contains(t, shipped(t, policy), fmt.Sprintf(`"autoscaling:ResourceTag/%s": %q`, *g.Tags[0].Key, *g.Tags[0].Value))
			}
			require.NoError(t, a.SetDesired(t.Context(), name, 1))
			assert.True(t, *a.raw(t, name).Instances[0].ProtectedFromScaleIn)
		}
		assert.Equal(t, "price-capacity-optimized", *a.raw(t, s.spot).MixedInstancesPolicy.InstancesDistribution.SpotAllocationStrategy)

		role := a.ask(t, "cloudformation", "Action=DescribeStackResource&LogicalResourceId=NodeRole&StackName="+s.name, "PhysicalResourceId")
		policy, err := url.PathUnescape(a.ask(t, "iam", "Action=GetRolePolicy&PolicyName=spot-watch&RoleName="+role, "PolicyDocument"))
		require.NoError(t, err)
		// Moto prints the policy as Python does, which is YAML but not JSON.
		assert.YAMLEq(t, shipped(t, "aws/node-policy.json"), policy)
	})

	t.Run("a detached instance is alive, and not the group's to end", func(t *testing.T) {
		name := a.deploy(t).spot
		require.NoError(t, a.SetDesired(t.Context(), name, 1))
		id := describe(t, a.Provider, name).Instances[0].ID
		_, err := a.scaling.DetachInstances(t.Context(), &autoscaling.DetachInstancesInput{
			AutoScalingGroupName: &name, InstanceIds: []string{id}, ShouldDecrementDesiredCapacity: sdk.Bool(false),
		})
		require.NoError(t, err)
		require.NoError(t, a.Terminate(t.Context(), name, id))
		assert.Equal(t, 1, describe(t, a.Provider, name).Desired)
		alive, err := a.Alive(t.Context(), []string{"i-0123456789abcdef0", id})
		require.NoError(t, err)
		assert.Equal(t, []string{id}, alive)
	})

	t.Run("a floor launches instances, and its fall ends none", func(t *testing.T) {
		name := a.deploy(t).spot
		require.NoError(t, a.MirrorFloors(t.Context(), name, []cloud.Floor{floor(-1, 2), floor(1, 0), floor(2, 4)}))
		raised := describe(t, a.Provider, name)
		assert.Equal(t, 2, raised.Min)
		assert.Len(t, raised.Instances, 2)

		require.NoError(t, a.MirrorFloors(t.Context(), name, []cloud.Floor{floor(2, 3)}))
		fallen := describe(t, a.Provider, name)
		assert.Zero(t, fallen.Min)
		assert.ElementsMatch(t, raised.Instances, fallen.Instances)
		actions, err := a.scheduledActions(t.Context(), name)
		require.NoError(t, err)
		require.Len(t, actions, 1)
		assert.True(t, setsOnlyMinSize(actions[0], hour(2), 3))
	})

	t.Run("a node's user data", func(t *testing.T) {
		testUserData(t, a.downloads, a.userData(t, a.deploy(t), "node"))
	})

	t.Run("a node without SimC is ready for added engines", func(t *testing.T) {
		root, output, err := boot(t, a.userData(t, a.deploy(t, "SimcUrl", "SimcSha256"), "node"), nil)
		require.NoError(t, err, output)
		assert.NoFileExists(t, filepath.Join(root, "usr/local/bin/simc"))
		assertHasLibrary(t, root, "libm.so.*")
		assert.Contains(t, readIn(t, root, "calls"), "systemctl enable --now")
	})

	t.Run("the pool's stack", func(t *testing.T) {
		s := a.deploy(t)
		testInstanceTypes(t, a, s)
		testStackDeletion(t, a, s)
	})
	t.Run("deleting groups with protected instances", func(t *testing.T) { testGroupDeleter(t, a) })
	t.Run("the cluster's stack", func(t *testing.T) { testCluster(t, a) })
}
