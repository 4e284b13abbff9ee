package bootstrap

import (
	"fmt"
	"strings"
)

const (
	loopback   = "127.0.0.1"
	nomadPort  = "4646"
	consulPort = "8501"
)

// apiPorts are the defaults of `simfleet install`.
var apiPorts = []string{"7700", "7701"}

// agentHost is whose Nomad and Consul the folder's user calls: a server's own, or else the first server's.
func (f *Folder) agentHost() string {
	if f.secrets.Role == serverRole {
		return loopback
	}
	return f.settings.Servers[0]
}

// Env has an operator's variables, each as NAME=value.
func (f *Folder) Env() []string {
	// Any server may have either replica. The CLI goes on to the next address when one does not answer.
	var replicas []string
	for _, port := range apiPorts {
		for _, server := range f.settings.Servers {
			replicas = append(replicas, "https://"+server+":"+port)
		}
	}
	var env []string
	set := func(name, value string) {
		if value != "" {
			env = append(env, name+"="+value)
		}
	}
	set("SIMFLEET_ADDR", strings.Join(replicas, ","))
	set("SIMFLEET_CACERT", f.path(authorityPath(apiService)))
	set("NOMAD_ADDR", "https://"+f.agentHost()+":"+nomadPort)
	set("NOMAD_TOKEN", f.secrets.Tokens.NomadManagement)
	set("NOMAD_CACERT", f.path(authorityPath(nomadService)))
	set("NOMAD_CLIENT_CERT", f.path(certPath(nomadCaller)))
	set("NOMAD_CLIENT_KEY", f.path(keyPath(nomadCaller)))
	set("CONSUL_HTTP_ADDR", "https://"+f.agentHost()+":"+consulPort)
	// Not the management token, because `simfleet install` hands this one to the dispatcher.
	set("CONSUL_HTTP_TOKEN", f.secrets.Tokens.ConsulDispatcher)
	set("CONSUL_CACERT", f.path(authorityPath(consulService)))
	set("CONSUL_CLIENT_CERT", f.path(certPath(consulCaller)))
	set("CONSUL_CLIENT_KEY", f.path(keyPath(consulCaller)))
	set("AWS_ENDPOINT_URL_S3", f.settings.S3Endpoint)
	set("AWS_REGION", f.settings.S3Region)
	set("SIMFLEET_BUCKET", f.settings.Bucket)
	if !f.settings.S3InstanceRole {
		set("AWS_ACCESS_KEY_ID", f.secrets.S3.AccessKey)
		set("AWS_SECRET_ACCESS_KEY", f.secrets.S3.SecretKey)
	}
	return env
}

func (f *Folder) envScript() []byte {
	script := []byte("# An operator's variables. simfleet writes this file anew with each change.\n")
	for _, variable := range f.Env() {
		name, value, _ := strings.Cut(variable, "=")
		script = fmt.Appendf(script, "export %s=%s\n", name, shellQuote(value))
	}
	return script
}

func shellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
