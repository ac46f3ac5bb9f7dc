package agent

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestReportInAFinalMessage(t *testing.T) {
	for message, want := range map[string]Kind{
		"Just words.": Done,
		"```json\n{\n  \"status\": \"question\",\n  \"note\": \"a } or a {?\"\n}\n```\nThanks.": Question,
		`First {"status":"blocked"}, then {"status":"noop"}`:                                    Noop,
		`func f() { {"broken": {"status":"handoff"}`:                                            Handoff,
		`{"status":"noop","criteria":[{"text":"x","status":"blocked"}]}`:                        Noop,
		`The endpoint now returns {"status":"ok"} when healthy.`:                                Done,
		`{"status":"finished"}`:                               Crash,
		`{"status":"done","findings":[{"severity":"awful"}]}`: Crash,
		strings.Repeat("{", 100_000) + `{"status":"Blocked"}`: Blocked,
	} {
		require.Equal(t, want, answered(message).Kind, tail(message, 100))
	}
	require.Equal(t, "Just words.", answered("Just words.\n").Report.Note)
}

func TestSchemaDescribesTheReport(t *testing.T) {
	var keys []string
	for field := range reflect.TypeFor[Report]().Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "cost_usd" {
			keys = append(keys, key)
		}
	}
	var loose, strict schema
	require.NoError(t, json.Unmarshal([]byte(reportSchema(false)), &loose))
	require.NoError(t, json.Unmarshal([]byte(reportSchema(true)), &strict))
	require.ElementsMatch(t, keys, slices.Collect(maps.Keys(loose.Properties)))
	require.Equal(t, []string{"status"}, loose.Required)
	lists := strict.Properties
	for _, object := range []*schema{&strict, lists["criteria"].Items, lists["findings"].Items} {
		require.ElementsMatch(t, object.Required, slices.Collect(maps.Keys(object.Properties)))
		require.False(t, *object.Additional)
	}
}

func TestPriceLookup(t *testing.T) {
	own := map[string]Price{"gpt-5.4": {Input: 77}}
	for model, want := range map[string]float64{"gpt-5.4-mini": 77, "gpt-5.5-pro": 30, "gpt-6.3-astra": 10,
		"us.anthropic.claude-sonnet-4-5-v1:0": 3, "gemini-3.1-pro-preview": 2, "llama": 0, "": 0} {
		price, known := priceOf(model, own)
		require.Equal(t, want, price.Input, model)
		require.Equal(t, want > 0, known, model)
	}
}
