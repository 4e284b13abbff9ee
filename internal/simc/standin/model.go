package standin

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/csv"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
)

const (
	ungearedDPS = 1000
	// maxAmount keeps a gear_* option from making a mean that JSON cannot hold.
	maxAmount = 1e15
	// optionEffect is the most by which one option other than gear_* moves the mean.
	optionEffect = 0.015
	// relativeStdDev is an iteration's deviation as a share of the mean, as in the recordings.
	relativeStdDev = 0.02
)

// model is the distribution of an actor's damage per second.
type model struct {
	mean, stddev float64
	// hash is of the actor's options, and does not depend on their order.
	hash uint64
	tank bool
	// knownHealth says that the input gives the enemy's health, so that a run has no offset.
	knownHealth bool
}

func newModel(options effectiveOptions) model {
	m := model{mean: ungearedDPS, tank: options["role"] == "tank", knownHealth: options["override.target_health"] != ""}
	factor, fight := fightOf(options)
	for _, name := range slices.Sorted(maps.Keys(options)) {
		text := name + "=" + options[name]
		m.hash ^= hash(text)
		amount, err := strconv.ParseFloat(options[name], 64)
		if err == nil && math.Abs(amount) < maxAmount && strings.HasPrefix(name, "gear_") {
			m.mean += statWeight(name) * amount
		} else {
			factor *= 1 + optionEffect*(2*hashFraction(text+fight)-1)
		}
	}
	m.mean = max(m.mean*factor, 0)
	if actions := options["actions"]; strings.HasPrefix(actions, "wait") && !strings.Contains(actions, "/") {
		m.mean = 0
	}
	m.stddev = relativeStdDev * m.mean
	return m
}

// fightOf returns by what factor more targets raise the damage, and a text that tells kinds of fight apart. An
// option's effect depends on that text, so a set can win one fight and lose another. It is empty for the default fight.
func fightOf(options effectiveOptions) (factor float64, kind string) {
	factor = 1
	if targets, err := strconv.ParseInt(options["desired_targets"], 10, 32); err == nil && targets > 1 {
		factor, kind = math.Sqrt(float64(targets)), fmt.Sprintf(" on %d targets", targets)
	}
	if seconds, err := strconv.ParseFloat(options["max_time"], 64); err == nil && seconds != defaultMaxTime {
		kind += fmt.Sprintf(" for %g s", seconds)
	}
	return factor, kind
}

// plus returns the model of an actor that does that much more damage per second.
func (m model) plus(dps float64) model {
	if m.mean > 0 && dps != 0 {
		m.mean = max(m.mean+dps, 0)
		m.stddev = relativeStdDev * m.mean
	}
	return m
}

// statWeight is the damage per second that one point of a gear_* option gives.
func statWeight(name string) float64 { return 1 + hashFraction(name) }

func hash(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(sum[:])
}

// hashFraction maps a text to a number from 0 to 1.
func hashFraction(text string) float64 { return float64(hash(text)) / math.MaxUint64 }

// readSetModels reads the file of standin_field, which fixes the results of sets by name: a CSV header, and
// then rows of name,mean,stddev. An empty path gives no rows.
func readSetModels(path string) (map[string]model, error) {
	field := map[string]model{}
	if path == "" {
		return field, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("standin_field: %w", err)
	}
	reader := csv.NewReader(strings.NewReader(string(text)))
	reader.FieldsPerRecord = 3
	rows, err := reader.ReadAll()
	if err != nil {
		return nil, fmt.Errorf("standin_field needs the columns name,mean,stddev: %w", err)
	}
	for _, row := range rows[min(1, len(rows)):] {
		var m model
		if _, err := fmt.Sscan(row[1]+" "+row[2], &m.mean, &m.stddev); err != nil {
			return nil, fmt.Errorf("standin_field: set %q needs two numbers: %w", row[0], err)
		}
		field[row[0]] = m
	}
	return field, nil
}
