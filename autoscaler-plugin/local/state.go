package local

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
)

const stateFormat = 1

// state is what a cloud would remember while the autoscaler is down.
type state struct {
	Format    int            `json:"format"`
	Desired   map[string]int `json:"desired"`
	Instances []instance     `json:"instances"`
}

type instance struct {
	ID       string    `json:"id"`
	Group    string    `json:"group"`
	Name     string    `json:"name"`
	Port     int       `json:"port"`
	Launched time.Time `json:"launched"`
}

func statePath(dir string) string { return filepath.Join(dir, "instances.json") }

// Forget makes the next Provider in dir start with empty groups. The caller
// must have ended the last one, and wiped its nodes.
func Forget(dir string) error { return os.RemoveAll(statePath(dir)) }

func loadState(dir string) (state, error) {
	data, err := os.ReadFile(statePath(dir))
	if errors.Is(err, os.ErrNotExist) {
		return state{Format: stateFormat, Desired: map[string]int{}}, os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return state{}, err
	}
	var s state
	if err := json.Unmarshal(data, &s); err != nil || s.Format != stateFormat || s.Desired == nil {
		return state{}, fmt.Errorf("%s is damaged or from another version: end its nodes and delete it", statePath(dir))
	}
	return s, nil
}

func (s state) save(dir string) error {
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(statePath(dir), data, 0o600)
}

func (s state) clone() state {
	return state{Format: s.Format, Desired: maps.Clone(s.Desired), Instances: slices.Clone(s.Instances)}
}

func (s state) members(group string) []instance {
	return slices.DeleteFunc(slices.Clone(s.Instances), func(i instance) bool { return i.Group != group })
}
