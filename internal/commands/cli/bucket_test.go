package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheBucketComesFromFlagsVariablesAndTheProfile(t *testing.T) {
	profile := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(profile, []byte("[default]\nregion=eu-north-1\n"), 0o600))
	const ireland = "https://s3.eu-west-1.amazonaws.com"
	for _, c := range []struct {
		words, endpoint, region string
		instanceRole            bool
	}{
		{"", "https://s3.us-east-1.amazonaws.com", "us-east-1", false},
		{"--s3-region=eu-west-1 AWS_REGION=us-west-2", ireland, "eu-west-1", false},
		{"AWS_ENDPOINT_URL=" + ireland, ireland, "eu-west-1", false},
		{"AWS_ENDPOINT_URL=" + ireland + " AWS_REGION=us-west-2", ireland, "eu-west-1", false},
		{"AWS_CONFIG_FILE=" + profile, "https://s3.eu-north-1.amazonaws.com", "eu-north-1", false},
		{"AWS_CONFIG_FILE=" + profile + " AWS_ACCESS_KEY_ID=key", "https://s3.us-east-1.amazonaws.com", "us-east-1", false},
		{"AWS_REGION=eu-west-1 --s3-instance-role", ireland, "eu-west-1", true},
		{"AWS_REGION=eu-west-1 SIMFLEET_S3_INSTANCE_ROLE=true", ireland, "eu-west-1", true},
		{"AWS_REGION=eu-west-1 SIMFLEET_S3_INSTANCE_ROLE=true --s3-instance-role=false", ireland, "eu-west-1", false},
	} {
		t.Run(c.words, func(t *testing.T) {
			for _, variable := range os.Environ() {
				if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "SIMFLEET_") {
					t.Setenv(name, "")
				}
			}
			t.Setenv("AWS_CONFIG_FILE", os.DevNull)
			t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
			cmd := &cobra.Command{}
			bucket := bucketFlags(cmd)
			for word := range strings.FieldsSeq(c.words) {
				if strings.HasPrefix(word, "--") {
					require.NoError(t, cmd.ParseFlags([]string{word}))
				} else {
					name, value, _ := strings.Cut(word, "=")
					t.Setenv(name, value)
				}
			}
			cfg := bucket()
			assert.Equal(t, c.endpoint, cfg.Endpoint)
			assert.Equal(t, c.region, cfg.Region)
			assert.Equal(t, c.instanceRole, cfg.InstanceRole)
		})
	}
}
