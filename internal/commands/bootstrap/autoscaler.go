package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hashicorp/hcl/v2/hclwrite"
	nomadapi "github.com/hashicorp/nomad/api"
	"github.com/zclconf/go-cty/cty"

	"github.com/simfleet/simfleet/internal/commands/policy"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/jobs"
	"github.com/simfleet/simfleet/nomad"
)

const autoscalerJob = "simfleet-autoscaler"

// checkPolicy refuses a policy with which the autoscaler would not start.
func (f *Folder) checkPolicy() error {
	text, err := os.ReadFile(f.path(policyFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, diagnostics := policy.Parse(text, f.path(policyFile))
	return errors.Join(diagnostics.Errs()...)
}

// runAutoscaler registers the autoscaler's job if the folder has a policy. Without one it
// leaves a registered job as it is, since an operator may have run that by hand.
func (f *Folder) runAutoscaler(ctx context.Context, client *nomadapi.Client, out io.Writer) error {
	if !exists(f.path(policyFile)) {
		return nil
	}
	variables := hclwrite.NewEmptyFile()
	for variable, path := range map[string]string{"policy": policyFile, "calendar": calendarFile, "api_ca": authorityPath(apiService)} {
		text, err := os.ReadFile(f.path(path))
		if err == nil {
			variables.Body().SetAttributeValue(variable, cty.StringVal(string(text)))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	build, err := hashFile(filepath.Join(hostBinDir, pluginProgram))
	if err != nil {
		return err
	}
	variables.Body().SetAttributeValue("build", cty.StringVal(build))

	var job *nomadapi.Job
	request := &nomadapi.JobsParseRequest{JobHCL: jobs.Autoscaler, Variables: string(variables.Bytes())}
	if _, err := client.Raw().Write("/v1/jobs/parse", request, &job, nomadWrite(ctx)); err != nil {
		return fmt.Errorf("have Nomad parse the job %s: %w", autoscalerJob, err)
	}
	// The policy simfleet-autoscaler is for tokens. This copy of it is for the job's workload identity.
	rights := &nomadapi.ACLPolicy{
		Name: autoscalerJob + "-job", Description: "From simfleet bootstrap, which overwrites it.", Rules: nomad.AutoscalerPolicy,
		JobACL: &nomadapi.JobACL{Namespace: nomadclient.SystemNamespace, JobID: autoscalerJob},
	}
	if _, err := client.ACLPolicies().Upsert(rights, nomadWrite(ctx)); err != nil {
		return fmt.Errorf("store the ACL policy %s: %w", rights.Name, err)
	}
	if _, _, err := client.Jobs().Register(job, (&nomadapi.WriteOptions{Namespace: nomadclient.SystemNamespace}).WithContext(ctx)); err != nil {
		return fmt.Errorf("register the job %s: %w", autoscalerJob, err)
	}
	fmt.Fprintf(out, "The job %s has the policy in %s.\n", autoscalerJob, policyFile)
	return nil
}
