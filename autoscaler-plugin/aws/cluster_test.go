package aws

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

func TestTheClustersRolesHaveTheShippedPoliciesAndTheirOwnSecret(t *testing.T) {
	cluster := decode[template](t, "aws/cluster.yaml")
	check := func(role, secret string, further []string, policies ...string) map[string][]string {
		allowed := cluster.Resources[role].Properties.Policies[0].Document.allowed()
		want := append(further, "secretsmanager:GetSecretValue")
		for _, policy := range policies {
			want = slices.AppendSeq(want, maps.Keys(decode[policyDocument](t, policy).allowed()))
		}
		assert.ElementsMatch(t, want, slices.Collect(maps.Keys(allowed)), role)
		assert.Equal(t, []string{secret}, allowed["secretsmanager:GetSecretValue"])
		for action, resources := range allowed {
			assert.Equal(t, strings.Contains(action, ":Describe"), slices.Contains(resources, "*"), "%s of %s", action, role)
		}
		return allowed
	}
	check("ServerRole", "ServerSecret", nil, "aws/bucket-policy.json", "aws/autoscaler-policy.json")
	node := check("NodeRole", "SpotSecret", []string{"s3:GetObject"}, "aws/node-policy.json")
	assert.Equal(t, []string{"${Bucket.Arn}/programs/*"}, node["s3:GetObject"])
}

// certificate returns the ARN of one that moto takes for a listener. That of IAM needs no further client.
func (a *account) certificate(t *testing.T) string {
	return a.ask(t, "iam", "Action=UploadServerCertificate&ServerCertificateName=balancer&CertificateBody=body&PrivateKey=key", "Arn")
}

// testCluster follows docs/aws.md, from the stack's creation to its deletion.
func testCluster(t *testing.T, a *account) {
	s := a.create(t, "aws/cluster.yaml", map[string]string{
		"ImageId": a.image, "Zones": "eu-west-1a,eu-west-1b,eu-west-1c", "AllowedCidr": "203.0.113.7/32", "SshPublicKey": "ssh-ed25519 AAAA",
		"CertificateArn": a.certificate(t),
	})
	testInstanceTypes(t, a, s)
	for _, role := range []string{"server", "node"} {
		query := "Action=DescribeLaunchTemplateVersions&LaunchTemplateName=" + s.name + "-" + role
		assert.Equal(t, "required", a.ask(t, "ec2", query, "httpTokens"), role)
		assert.Equal(t, "true", a.ask(t, "ec2", query, "encrypted"), role)
	}

	folder := filepath.Join(t.TempDir(), "cluster")
	out, err := exec.Command(testenv.Binary(t, "simfleet"), append([]string{"bootstrap", "init", folder}, strings.Fields(s.outputs["InitFlags"])...)...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, readIn(t, folder, "policy.hcl"), s.spot+","+s.onDemand)
	settings := readIn(t, folder, "cluster.json")
	assert.Contains(t, settings, fmt.Sprintf("%q", s.outputs["Bucket"]))
	assert.Equal(t, "https://"+s.outputs["Balancer"], s.outputs["Url"])
	assert.Contains(t, settings, fmt.Sprintf("%q", s.outputs["Url"]))
	for _, server := range []string{"1", "2", "3"} {
		query := "Action=DescribeInstances&Filter.1.Name=tag:Name&Filter.1.Value.1=" + s.name + "-server-" + server
		assert.Contains(t, settings, fmt.Sprintf("%q", a.ask(t, "ec2", query, "privateIpAddress")))
	}

	t.Run("a server's user data", func(t *testing.T) {
		calls := bootHost(t, s, a.userData(t, s, "server"), folder, "server")
		assert.True(t, strings.HasSuffix(calls, "simfleet bootstrap host - --start\n"), calls)
	})
	t.Run("a spot node's user data", func(t *testing.T) {
		calls := bootHost(t, s, a.userData(t, s, "node"), folder, "spot")
		assert.Regexp(t, `(?s)systemctl enable --now nftables\n.*simfleet bootstrap host -\n$`, calls, "the firewall is up before Nomad")
	})

	a.deleteRouteTable(t)
	testStackDeletion(t, a, s)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodHead, a.addr+"/"+s.outputs["Bucket"], nil)
	require.NoError(t, err)
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	assert.Equal(t, http.StatusOK, resp.StatusCode, "the bucket outlives the stack")
}

// deleteRouteTable does what moto's CloudFormation leaves out. The table would keep the VPC from being deleted.
func (a *account) deleteRouteTable(t *testing.T) {
	table := a.ask(t, "ec2", "Action=DescribeRouteTables&Filter.1.Name=association.main&Filter.1.Value.1=false", "routeTableId")
	a.ask(t, "ec2", "Action=DeleteRouteTable&RouteTableId="+table, "DeleteRouteTableResponse")
}

// bootHost runs a role's user data in an account whose secret is still empty at first, and
// returns what it called. The release's simfleet is a stand-in: the real one would set up this machine.
func bootHost(t *testing.T, s stack, script, folder, role string) (calls string) {
	release := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(release, "simfleet_v1_linux_amd64/bin"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(release, "simfleet_v1_linux_amd64/bin/simfleet"),
		[]byte("#!/bin/sh\necho \"simfleet $*\" >>\"$DESTDIR/calls\"\ncat >\"$DESTDIR/stdin\"\npwd >\"$DESTDIR/work\""), 0o755))
	root, output, err := boot(t, script, map[string]string{
		"sleep": `touch "$DESTDIR/stored"`,
		"aws": fmt.Sprintf(`[ -e "$DESTDIR/stored" ] || exit 254
			case $1 in
			secretsmanager) base64 --wrap=0 '%s/%s.tar.gz' ;;
			s3) tar -czf simfleet.tar.gz -C '%s' simfleet_v1_linux_amd64 ;;
			esac`, folder, role, release),
	})
	require.NoError(t, err, output)
	assert.Equal(t, base64.StdEncoding.EncodeToString([]byte(readIn(t, folder, role+".tar.gz"))), readIn(t, root, "stdin"))
	assert.NoDirExists(t, strings.TrimSpace(readIn(t, root, "work")), "no copy of the secret stays")
	calls = readIn(t, root, "calls")
	assert.Equal(t, 2, strings.Count(calls, "--secret-id "+s.name+"-"+role+" "), calls)
	assert.Contains(t, calls, "s3://"+s.outputs["Bucket"]+"/programs/simfleet.tar.gz")
	return calls
}
