package engines

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/support/format"
)

const (
	// catalogFormat is the version of the catalog that this release writes. Only dispatchers read it.
	catalogFormat = 1
	maxEngines    = 64
	// A build that has lost its name to another is kept for retries: for keepReplaced after
	// a sim last used it, and only if it is among the newest maxReplaced.
	keepReplaced = 24 * time.Hour
	maxReplaced  = 8
)

// catalog is the stored list of builds. Readers share it, so a change is made to a clone.
type catalog struct {
	Format  int    `json:"format"`
	Default string `json:"default,omitempty"`
	// Engines are sorted by name.
	Engines []api.StoredEngine `json:"engines,omitempty"`
	// Replaced has the builds that have lost their names, by hash.
	Replaced map[string]replaced `json:"replaced,omitempty"`
}

// replaced is a build that only the sims pinned to it can use.
type replaced struct {
	// Name is the one that it had.
	Name     string    `json:"name"`
	LastUsed time.Time `json:"last_used"`
}

func decodeCatalog(data []byte) (*catalog, error) {
	c := &catalog{Format: catalogFormat}
	if len(data) > 0 {
		if err := json.Unmarshal(data, c); err != nil {
			return nil, err
		}
	}
	return c, format.Check(c.Format, catalogFormat)
}

func (c *catalog) clone() *catalog {
	next := &catalog{Format: catalogFormat, Default: c.Default, Engines: slices.Clone(c.Engines), Replaced: map[string]replaced{}}
	maps.Copy(next.Replaced, c.Replaced)
	return next
}

func (c *catalog) list() api.Engines {
	return api.Engines{Default: c.Default, Engines: append([]api.StoredEngine{}, c.Engines...)} // a list, and never null
}

// search returns the index of a name, or where it would be, and whether it is there.
func (c *catalog) search(name string) (int, bool) {
	return slices.BinarySearchFunc(c.Engines, name, func(e api.StoredEngine, name string) int { return strings.Compare(e.Name, name) })
}

// find returns the engine of that name, or a refusal with the given status.
func (c *catalog) find(name string, status int) (api.StoredEngine, error) {
	if i, found := c.search(name); found {
		return c.Engines[i], nil
	}
	var names []string
	for _, e := range c.Engines {
		names = append(names, e.Name)
	}
	if len(names) == 0 {
		return api.StoredEngine{}, api.Refusal(status, fmt.Errorf("there is no engine %q: the cluster has none, and an operator adds one with `simfleet engine add`", name))
	}
	return api.StoredEngine{}, api.Refusal(status, fmt.Errorf("there is no engine %q; there are %s", name, strings.Join(names, ", ")))
}

// names reports whether some engine is that build.
func (c *catalog) names(hash string) bool {
	return slices.ContainsFunc(c.Engines, func(e api.StoredEngine) bool { return e.Hash == hash })
}

// keeps reports whether a build is to stay in S3.
func (c *catalog) keeps(hash string) bool {
	_, kept := c.Replaced[hash]
	return kept || c.names(hash)
}

func (c *catalog) checkRoom(name string) error {
	if _, found := c.search(name); !found && len(c.Engines) >= maxEngines {
		return api.Refusal(http.StatusConflict, fmt.Errorf("the cluster has %d engines, which is the limit: remove one, or add the build under a name that is there", maxEngines))
	}
	return nil
}

// put gives a name to a build. It returns the hash of another build that had the name, if any.
func (c *catalog) put(e api.StoredEngine, now time.Time) (old string) {
	delete(c.Replaced, e.Hash)
	i, found := c.search(e.Name)
	if !found {
		c.Engines = slices.Insert(c.Engines, i, e)
		return ""
	}
	if old, c.Engines[i] = c.Engines[i].Hash, e; old == e.Hash {
		return ""
	}
	if !c.names(old) {
		c.Replaced[old] = replaced{Name: e.Name, LastUsed: now}
	}
	return old
}

// remove drops a name, and the builds that had it before.
func (c *catalog) remove(name string) {
	c.Engines = slices.DeleteFunc(c.Engines, func(e api.StoredEngine) bool { return e.Name == name })
	maps.DeleteFunc(c.Replaced, func(_ string, r replaced) bool { return r.Name == name })
}

// expire drops the replaced builds that are no longer kept for retries.
func (c *catalog) expire(inUse map[string]bool, now time.Time) {
	var idle []string
	for hash, r := range c.Replaced {
		if inUse[hash] {
			c.Replaced[hash] = replaced{Name: r.Name, LastUsed: now}
		} else {
			idle = append(idle, hash)
		}
	}
	slices.SortFunc(idle, func(a, b string) int { return c.Replaced[b].LastUsed.Compare(c.Replaced[a].LastUsed) })
	for i, hash := range idle {
		if i >= maxReplaced || now.Sub(c.Replaced[hash].LastUsed) >= keepReplaced {
			delete(c.Replaced, hash)
		}
	}
}
