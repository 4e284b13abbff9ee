package settings

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestNoTextMeansTheDefaults(t *testing.T) {
	s, err := Parse(nil, "empty")
	require.NoError(t, err)
	require.Equal(t, Default(), s)
}

func TestTextReadsBackTheSame(t *testing.T) {
	s := Default()
	s.WebhookHosts = []string{"ci.example.com"}
	s.Paused, s.Stages, s.ChunkDuration, s.Tiers[1].MaxSets = true, []float64{1, 0.2, 0.05}, 90*time.Second, 500
	back, err := Parse(s.Text(), "text")
	require.NoError(t, err)
	require.Equal(t, s, back)
}

func TestTiersInATextReplaceTheDefaultOnes(t *testing.T) {
	s, err := Parse([]byte("\ufeffdefault_tier = \"guild\"\r\ntier \"guild\" {\r\n share = 3\r\n}\r\ntier \"premium\" {}"), "tiers")
	require.NoError(t, err)
	require.Equal(t, []string{"guild", "premium"}, s.TierNames())
	require.Equal(t, 3, s.Tiers[0].Share)
	require.Equal(t, 10*time.Second, s.Tiers[1].StartGoal)
	tier, known := s.Tier("public")
	require.False(t, known)
	require.Equal(t, "guild", tier.Name)
}

func TestMistakesNameTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		"\nrollout = 101":                        "bad.hcl:2,1-14: Invalid rollout; it must be from 0 to 100",
		"chunk_duration = 30":                    `such as "30s"`,
		"overcomit = 5":                          `Did you mean "overcommit"`,
		"overcommit = 0.2":                       "whole number",
		"stages = [0.2, 1]":                      "that fall",
		"paused = null":                          "bad.hcl:1",
		`tier "gold" {}`:                         `default_tier is "public"`,
		"tier \"public\" {}\ntier \"public\" {}": "bad.hcl:2",
		`tier "public" { share = 0 }`:            "Invalid share",
		"paused = ":                              "bad.hcl:1",
	} {
		_, err := Parse([]byte(text), "bad.hcl")
		require.ErrorContains(t, err, want, text)
	}
}

func TestOneSettingChangesAndReadsBack(t *testing.T) {
	for key, value := range map[string]string{
		"paused": "true", "rollout": "25", "chunk_duration": "45s", "stages": "[1, 0.2]",
		"default_tier": "premium", "tier.public.start_goal": "2m0s",
	} {
		before := Default()
		after, err := before.With(key, value)
		require.NoError(t, err)
		got, err := after.Get(key)
		require.NoError(t, err)
		require.Equal(t, value, got)
		require.Equal(t, Default(), before)
	}
	for key, value := range map[string]string{"paused": "perhaps", "default_tier": "gold", "tier.gold.share": "1", "speed": "11"} {
		_, err := Default().With(key, value)
		require.Error(t, err, key)
	}
}

func TestADeadlineIsTheStartGoalPlusTheTimeOnOneNodeUpToTheFinishGoal(t *testing.T) {
	premium, public := Default().Tiers[0], Default().Tiers[1]
	require.Equal(t, 70*time.Second, premium.Deadline(time.Minute))
	require.Equal(t, 5*time.Minute, premium.Deadline(time.Hour))
	require.Equal(t, 64*time.Minute, public.Deadline(time.Hour))
}
