package nomadclient

import (
	"context"
	"net"
	"slices"
	"strconv"
	"strings"

	nomad "github.com/hashicorp/nomad/api"
)

// With ACLs on, users find the dispatchers in this variable. The right to read
// the service would also let them read tickets.
const (
	addrsVariable = "simfleet/dispatchers"
	addrsItem     = "addrs"
)

// ServiceURL is the API's URL at one replica. The service's tag is its scheme.
func ServiceURL(s *nomad.ServiceRegistration) string {
	scheme := "http"
	if slices.Contains(s.Tags, "https") {
		scheme = "https"
	}
	return scheme + "://" + net.JoinHostPort(s.Address, strconv.Itoa(s.Port))
}

// Dispatchers returns the API addresses of the replicas that Nomad runs.
func (c *Client) Dispatchers(ctx context.Context) ([]string, error) {
	return FindDispatchers(ctx, c.api)
}

// FindDispatchers is Dispatchers for a caller that has a client of its own. It looks in that client's namespace.
func FindDispatchers(ctx context.Context, client *nomad.Client) ([]string, error) {
	q, cancel := blockingQuery(ctx, 0, 0)
	defer cancel()
	services, _, err := client.Services().Get(Service, q)
	var addrs []string
	for _, s := range services {
		addrs = append(addrs, ServiceURL(s))
	}
	return addrs, wrap("find the service "+Service, err)
}

// Publish stores the dispatchers' addresses in a Nomad variable for users to read.
// Without ACLs it does nothing, because users can read the service itself.
func (c *Client) Publish(ctx context.Context, addrs []string) error {
	if !c.secured {
		return nil
	}
	if published, err := c.publishedAddrs(ctx); err == nil && slices.Equal(published, addrs) {
		return nil
	}
	return c.write(ctx, "write the variable "+addrsVariable, func(w *nomad.WriteOptions) error {
		_, _, err := c.api.Variables().Update(&nomad.Variable{Path: addrsVariable, Items: nomad.VariableItems{addrsItem: strings.Join(addrs, " ")}}, w)
		return err
	})
}

// Discover returns the dispatchers as a user can find them, with or without ACLs.
func (c *Client) Discover(ctx context.Context) ([]string, error) {
	if addrs, err := c.publishedAddrs(ctx); err != nil || len(addrs) > 0 {
		return addrs, err
	}
	return c.Dispatchers(ctx)
}

func (c *Client) publishedAddrs(ctx context.Context) ([]string, error) {
	q, cancel := blockingQuery(ctx, 0, 0)
	defer cancel()
	q.Namespace = SystemNamespace
	var v nomad.Variable
	if _, err := c.api.Raw().Query("/v1/var/"+addrsVariable, &v, q); err != nil && !notFound(err) {
		return nil, wrap("read the variable "+addrsVariable, err)
	}
	return strings.Fields(v.Items[addrsItem]), nil
}
