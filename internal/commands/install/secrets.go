package install

import (
	"maps"
	"slices"

	nomadapi "github.com/hashicorp/nomad/api"
)

// Items of the dispatcher's Nomad variable, each of which becomes an environment variable.
const (
	accessKeyItem    = "AWS_ACCESS_KEY_ID"
	secretKeyItem    = "AWS_SECRET_ACCESS_KEY"
	sessionTokenItem = "AWS_SESSION_TOKEN"
	// InstanceRoleVariable lets the dispatcher ask for its node's instance role.
	InstanceRoleVariable = "SIMFLEET_S3_INSTANCE_ROLE"
	// ConsulTokenVariable is the dispatcher's token for Consul.
	ConsulTokenVariable = "CONSUL_HTTP_TOKEN"
)

// keySourceItems say where on the stable nodes the dispatcher finds keys for S3. They are no secrets.
var keySourceItems = []string{
	"AWS_PROFILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN", "AWS_ROLE_SESSION_NAME",
	"AWS_ENDPOINT_URL_STS",
}

// s3Items are replaced together: an old key or session token would override or spoil the new ones.
var s3Items = append([]string{accessKeyItem, secretKeyItem, sessionTokenItem, InstanceRoleVariable}, keySourceItems...)

const resetCertificate = "tls-cert"

// resettableItems has the items that each name in Config.Reset removes.
var resettableItems = map[string][]string{
	resetCertificate:   {tlsCert, tlsKey},
	"s3-instance-role": {InstanceRoleVariable},
	"consul-token":     {ConsulTokenVariable},
	"nomad-access":     {"NOMAD_REGION", "NOMAD_HTTP_AUTH", "NOMAD_TLS_SERVER_NAME", "NOMAD_SKIP_VERIFY", "NOMAD_CACERT", "NOMAD_CLIENT_CERT", "NOMAD_CLIENT_KEY"},
	"consul-access": {
		"CONSUL_HTTP_AUTH", "CONSUL_HTTP_SSL", "CONSUL_HTTP_SSL_VERIFY", "CONSUL_TLS_SERVER_NAME", "CONSUL_CACERT", "CONSUL_CLIENT_CERT", "CONSUL_CLIENT_KEY",
	},
}

// ReadKeySource takes from the standard variables a profile or a web identity for S3. Their paths are on the stable nodes.
func ReadKeySource(getenv func(string) string) Credentials {
	source := Credentials{}
	for _, name := range keySourceItems {
		if value := getenv(name); value != "" {
			source[name] = value
		}
	}
	return source
}

// Resets reports whether cfg removes an item of the dispatcher's Nomad variable.
func (cfg *Config) Resets(item string) bool {
	return slices.ContainsFunc(cfg.Reset, func(name string) bool { return slices.Contains(resettableItems[name], item) })
}

// HasS3Access reports whether cfg has keys for S3, or says where the dispatcher finds some.
func (cfg *Config) HasS3Access() bool {
	items := cfg.items()
	return slices.ContainsFunc(s3Items, func(name string) bool { return items[name] != "" })
}

// items is what cfg has of the dispatcher's Nomad variable.
func (cfg *Config) items() nomadapi.VariableItems {
	items := nomadapi.VariableItems{
		accessKeyItem: cfg.AccessKey, secretKeyItem: cfg.SecretKey, sessionTokenItem: cfg.SessionToken, InstanceRoleVariable: switchText(cfg.InstanceRole),
	}
	maps.Copy(items, cfg.Credentials)
	maps.DeleteFunc(items, func(_, value string) bool { return value == "" })
	return items
}

// setItems is the inverse of items.
func (cfg *Config) setItems(items nomadapi.VariableItems) {
	cfg.AccessKey, cfg.SecretKey, cfg.SessionToken = items[accessKeyItem], items[secretKeyItem], items[sessionTokenItem]
	cfg.InstanceRole = items[InstanceRoleVariable] != ""
	cfg.Credentials = Credentials(maps.Clone(items))
	for _, name := range []string{accessKeyItem, secretKeyItem, sessionTokenItem, InstanceRoleVariable} {
		delete(cfg.Credentials, name)
	}
}

// mergeItems keeps every installed item that named neither replaces nor resets, an operator's own included.
func mergeItems(installed nomadapi.VariableItems, named Config) nomadapi.VariableItems {
	merged := nomadapi.VariableItems{}
	maps.Copy(merged, installed)
	replacesS3Access := named.HasS3Access()
	maps.DeleteFunc(merged, func(name, _ string) bool {
		return named.Resets(name) || replacesS3Access && slices.Contains(s3Items, name)
	})
	maps.Copy(merged, named.items())
	return merged
}
