package bootstrap

import (
	"context"
	"fmt"

	nomadapi "github.com/hashicorp/nomad/api"
)

// useGossipKeys adds keys to the keyrings of all servers, and has them encrypt
// with those. Either agent fails such a request unless every live member has obeyed it.
func (f *Folder) useGossipKeys(ctx context.Context, keys gossipKeys) error {
	return f.changeKeyrings(ctx, keys, "install", "use")
}

// removeGossipKeys succeeds also for keys that are gone already.
func (f *Folder) removeGossipKeys(ctx context.Context, old gossipKeys) error {
	return f.changeKeyrings(ctx, old, "remove")
}

func (f *Folder) changeKeyrings(ctx context.Context, keys gossipKeys, operations ...string) error {
	nomad, err := f.nomad(f.agentHost(), f.secrets.Tokens.NomadManagement)
	if err != nil {
		return err
	}
	defer nomad.Close()
	consul, err := f.consul(f.agentHost(), f.secrets.Tokens.ConsulManagement)
	if err != nil {
		return err
	}
	keyring := consul.Operator()
	for _, operation := range operations {
		// Agent().InstallKey and its like make the same requests, but take no context.
		if _, err := nomad.Raw().Write("/v1/agent/keyring/"+operation, nomadapi.KeyringRequest{Key: keys.Nomad}, nil, nomadWrite(ctx)); err != nil {
			return fmt.Errorf("%s a gossip key in Nomad: %w", operation, err)
		}
		switch operation {
		case "install":
			err = keyring.KeyringInstall(keys.Consul, consulWrite(ctx))
		case "use":
			err = keyring.KeyringUse(keys.Consul, consulWrite(ctx))
		default:
			err = keyring.KeyringRemove(keys.Consul, consulWrite(ctx))
		}
		if err != nil {
			return fmt.Errorf("%s a gossip key in Consul: %w", operation, err)
		}
	}
	return nil
}
