package aws

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// template is what the tests read of a CloudFormation template. A short function such as !Ref decodes as its argument.
type template struct {
	Resources map[string]struct {
		Properties struct {
			Code struct {
				ZipFile string `yaml:"ZipFile"`
			} `yaml:"Code"`
			Policies []struct {
				Document policyDocument `yaml:"PolicyDocument"`
			} `yaml:"Policies"`
		} `yaml:"Properties"`
	} `yaml:"Resources"`
}

type policyDocument struct {
	Statement []struct {
		Effect   string    `yaml:"Effect"`
		Action   oneOrMany `yaml:"Action"`
		Resource oneOrMany `yaml:"Resource"`
	} `yaml:"Statement"`
}

// oneOrMany is a list that IAM also lets one write as its only element.
type oneOrMany []string

func (l *oneOrMany) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = []string{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

// allowed returns the resources on which each action is allowed.
func (d policyDocument) allowed() map[string][]string {
	resources := map[string][]string{}
	for _, statement := range d.Statement {
		for _, action := range statement.Action {
			if statement.Effect == "Allow" {
				resources[action] = append(resources[action], statement.Resource...)
			}
		}
	}
	return resources
}

// decode reads a shipped file of YAML or JSON.
func decode[T any](t *testing.T, path string) (value T) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(shipped(t, path)), &value))
	return value
}

// cfn-lint has its schemas built in, and TestMain's proxy would refuse a download.
func TestTheTemplatesPassCfnLint(t *testing.T) {
	testenv.AWSKeys(t)
	lint := exec.CommandContext(t.Context(), testenv.Tool(t, "cfn-lint"), "aws/pool.yaml", "aws/cluster.yaml")
	lint.Dir = testenv.Root(t)
	out, err := lint.CombinedOutput()
	assert.NoError(t, err, "%s", out)
	assert.Less(t, len(shipped(t, "aws/cluster.yaml")), 51_200, "a longer template must be uploaded to S3 first")
}

func testInstanceTypes(t *testing.T, a *account, s stack) {
	var names []string
	for _, group := range []string{s.spot, s.onDemand} {
		for _, override := range a.raw(t, group).MixedInstancesPolicy.LaunchTemplate.Overrides {
			names = append(names, *override.InstanceType)
		}
	}
	require.NotEmpty(t, names)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		query := "Action=DescribeInstanceTypes&InstanceType.1=" + name
		// A type without SMT has twice the cores for its vCPUs.
		for figure, want := range map[string]string{"defaultVCpus": "8", "defaultCores": "4", "sizeInMiB": "16384"} {
			assert.Equal(t, want, a.ask(t, "ec2", query, figure), "%s of %s", figure, name)
		}
	}
}

// testStackDeletion cannot show a hang: moto deletes any group at once, and runs no custom resource.
func testStackDeletion(t *testing.T, a *account, s stack) {
	require.NoError(t, a.SetDesired(t.Context(), s.spot, 1))
	_, err := a.cloudFormation().DeleteStack(t.Context(), &cloudformation.DeleteStackInput{StackName: &s.name})
	require.NoError(t, err)
	for _, group := range []string{s.spot, s.onDemand} {
		_, err := a.Describe(t.Context(), group)
		assert.ErrorContains(t, err, "there is no Auto Scaling group")
	}
}

// lambdaRunner calls the handler for each event in its argument. It stands in for Lambda's own module cfnresponse.
const lambdaRunner = `
import json, sys, types
sys.modules["cfnresponse"] = types.SimpleNamespace(
    SUCCESS="SUCCESS", FAILED="FAILED", send=lambda event, context, status, data, name, reason: print(status))
import boto3, index
boto3.setup_default_session()
boto3.DEFAULT_SESSION.events.register("provide-client-params.*.DeleteAutoScalingGroup",
    lambda params, **_: print("delete", params["AutoScalingGroupName"], params["ForceDelete"]))
for event in json.loads(sys.argv[1]):
    index.handler(event, types.SimpleNamespace(get_remaining_time_in_millis=lambda: 900_000))
`

// testGroupDeleter runs the function in moto's Python, which has boto3.
func testGroupDeleter(t *testing.T, a *account) {
	code := decode[template](t, "aws/pool.yaml").Resources["GroupDeleter"].Properties.Code.ZipFile
	require.Equal(t, code, decode[template](t, "aws/cluster.yaml").Resources["GroupDeleter"].Properties.Code.ZipFile)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "index.py"), []byte(code), 0o600))
	moto, err := filepath.EvalSymlinks(testenv.Tool(t, "moto_server"))
	require.NoError(t, err)

	// Moto's stacks are never in progress. This server takes a stack's name for its status.
	stacks := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("StackName") == "denied" {
			refuse(w, "AccessDenied", "not authorized")
			return
		}
		fmt.Fprintf(w, "<DescribeStacksResponse><DescribeStacksResult><Stacks><member><StackStatus>%s</StackStatus>"+
			"</member></Stacks></DescribeStacksResult></DescribeStacksResponse>", r.FormValue("StackName"))
	}))
	defer stacks.Close()

	s := a.deploy(t)
	require.NoError(t, a.SetDesired(t.Context(), s.spot, 1))
	require.True(t, *a.raw(t, s.spot).Instances[0].ProtectedFromScaleIn)
	type event struct {
		RequestType        string
		Stack              string `json:"StackId"`
		ResourceProperties struct{ Groups []string }
	}
	var events []event
	var want []string
	send := func(request, status string, prints ...string) {
		e := event{RequestType: request, Stack: status}
		e.ResourceProperties.Groups = []string{s.spot, s.onDemand}
		events, want = append(events, e), append(want, prints...)
	}
	send("Create", "CREATE_IN_PROGRESS", "SUCCESS")
	send("Delete", "UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS", "SUCCESS")
	send("Delete", "denied", "FAILED") // Without an answer, CloudFormation would wait for an hour.
	send("Delete", "DELETE_IN_PROGRESS", "delete "+s.spot+" True", "delete "+s.onDemand+" True", "SUCCESS")
	send("Delete", "DELETE_IN_PROGRESS", "SUCCESS")

	argument, err := json.Marshal(events)
	require.NoError(t, err)
	python := exec.CommandContext(t.Context(), filepath.Join(filepath.Dir(moto), "python3"), "-c", lambdaRunner, string(argument))
	python.Env = append(os.Environ(), "PYTHONPATH="+dir, "AWS_DEFAULT_REGION="+a.region, "no_proxy=127.0.0.1",
		"AWS_ENDPOINT_URL="+a.addr, "AWS_ENDPOINT_URL_CLOUDFORMATION="+stacks.URL)
	// boto3 takes an empty variable for a value.
	python.Env, python.Stderr = slices.DeleteFunc(python.Env, func(v string) bool { return strings.HasSuffix(v, "=") }), t.Output()
	out, err := python.Output()
	require.NoError(t, err)
	assert.ElementsMatch(t, want, strings.Split(strings.TrimSpace(string(out)), "\n"))
	assert.True(t, strings.HasPrefix(string(out), "SUCCESS\nSUCCESS\nFAILED\ndelete "), "only the stack's deletion deletes a group:\n%s", out)
	_, err = a.Describe(t.Context(), s.spot)
	assert.ErrorContains(t, err, "there is no Auto Scaling group")
}
