package install

import (
	"cmp"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/simfleet/simfleet/jobs"
)

// jobspec is an embedded job with values for its variables.
type jobspec struct {
	id        string
	source    string
	variables *hclwrite.File
	// namespaces each get a copy of the job.
	namespaces []string
}

func (cfg *Config) newJobspec(id, source string, namespaces ...string) jobspec {
	spec := jobspec{id: id, source: source, variables: hclwrite.NewEmptyFile(), namespaces: namespaces}
	spec.set("binary", cfg.Binary)
	spec.set("driver", string(cfg.ServiceDriver))
	return spec
}

func (s jobspec) set(variable, value string) {
	if value != "" {
		s.variables.Body().SetAttributeValue(variable, cty.StringVal(value))
	}
}

func (s jobspec) setNumber(variable string, value int) {
	if value != 0 {
		s.variables.Body().SetAttributeValue(variable, cty.NumberIntVal(int64(value)))
	}
}

func (s jobspec) setBool(variable string, value bool) {
	s.variables.Body().SetAttributeValue(variable, cty.BoolVal(value))
}

func setList[T any](s jobspec, variable string, values []T, convert func(T) cty.Value) {
	var list []cty.Value
	for _, value := range values {
		list = append(list, convert(value))
	}
	if len(list) > 0 {
		s.variables.Body().SetAttributeValue(variable, cty.ListVal(list))
	}
}

func (cfg *Config) submitJob(l namespaceLayout) jobspec {
	spec := cfg.newJobspec(jobs.SubmitID, jobs.Submit, l.userNamespaces()...)
	spec.setBool("acl", l.secured)
	spec.set("api_ca", cfg.CA)
	return spec
}

func (cfg *Config) chunkJob(l namespaceLayout) jobspec {
	spec := cfg.newJobspec(jobs.ChunkID, jobs.Chunk, l.system)
	spec.set("api_ca", cfg.CA)
	spec.set("driver", string(cmp.Or(cfg.Driver, RawExec)))
	spec.set("image", cfg.Image)
	spec.set("binary", cfg.ChunkBinary)
	spec.set("simc", cfg.Simc)
	spec.set("node_pool", cfg.NodePool)
	spec.set("slot_network", cfg.SlotNetwork)
	spec.set("engine_volume", cfg.EngineVolume)
	spec.setNumber("threads", cfg.Threads)
	spec.setNumber("memory", cfg.Memory)
	return spec
}

func (cfg *Config) spotWatchJob(l namespaceLayout) jobspec {
	spec := cfg.newJobspec(jobs.SpotWatchID, jobs.SpotWatch, l.system)
	spec.set("node_pool", cfg.NodePool)
	spec.set("nomad_addr", cfg.NomadAddr)
	spec.set("cloud", string(cfg.SpotWatch.Cloud))
	spec.set("metadata_addr", cfg.SpotWatch.MetadataAddr)
	spec.set("autoscaling_endpoint", cfg.SpotWatch.AutoScalingEndpoint)
	spec.set("hook", cfg.SpotWatch.Hook)
	spec.set("flush_hook", cfg.SpotWatch.FlushHook)
	return spec
}

func (cfg *Config) dispatcherJob(l namespaceLayout) jobspec {
	spec := cfg.newJobspec(jobs.DispatcherID, jobs.Dispatcher, l.system)
	spec.set("nomad_addr", cfg.NomadAddr)
	spec.set("consul_addr", cfg.ConsulAddr)
	spec.set("s3_endpoint", cfg.S3Endpoint)
	spec.set("s3_region", cfg.S3Region)
	spec.set("bucket", cfg.Bucket)
	spec.set("profiles", cfg.Profiles)
	spec.setNumber("memory", cfg.DispatcherMemory)
	setList(spec, "ports", cfg.Ports, func(port int) cty.Value { return cty.NumberIntVal(int64(port)) })
	spec.setBool("tls", cfg.Credentials.ServesTLS())
	spec.set("api_ca", cfg.CA)
	spec.setBool("allow_unauthenticated", cfg.AllowUnauthenticated)
	setList(spec, "allow_hosts", cfg.AllowHosts, cty.StringVal)
	return spec
}
