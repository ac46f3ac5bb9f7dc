package config

import (
	"flag"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/notify"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/sandbox"
)

var update = flag.Bool("update", false, "write docs/pawl.schema.json anew")

func TestCommittedSchemaIsCurrent(t *testing.T) {
	const path = "../../docs/pawl.schema.json"
	if *update {
		require.NoError(t, os.WriteFile(path, Schema(), 0o644))
	}
	committed, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(Schema()), string(committed), "run: go test ./internal/config -update")
}

func tags[T any](tag string, except ...string) []string {
	var names []string
	for field := range reflect.TypeFor[T]().Fields() {
		name, _, _ := strings.Cut(strings.ToLower(field.Tag.Get(tag)), ",")
		if !slices.Contains(except, name) {
			names = append(names, name)
		}
	}
	return names
}

func keysOf(r rule) []string { return slices.Collect(maps.Keys(r.schema.forms()[0].Properties)) }

func TestKeysMatchTheStructs(t *testing.T) {
	all := keysOf(keys(&Settings{}))
	derived := []string{"checks_given", "auto_check", "budget_given", "review_given", "setup_given", "run", "files"}
	stored := slices.Concat(tags[Settings]("json", derived...), tags[RunDefaults]("json"))
	for _, name := range tags[sandbox.Settings]("json", "level", "level_given") {
		stored = append(stored, "sandbox_"+name)
	}
	assert.ElementsMatch(t, all, append(stored, "check"))
	nested := []string{"roles", "checks", "concerns", "notify", "prices", "timeouts"}
	assert.ElementsMatch(t, all, slices.Concat(tags[variables]("env", ""), nested))
	assert.ElementsMatch(t, tags[Timeouts]("json"), keysOf(rule{schema: keys(&Settings{}).schema.Properties["timeouts"]}))
	assert.ElementsMatch(t, tags[Role]("json"), keysOf(role(&Role{})))
	assert.ElementsMatch(t, tags[Concern]("json"), keysOf(concern(&Concern{})))
	assert.ElementsMatch(t, tags[agent.Price]("json"), keysOf(prices(&agent.Price{})))
	assert.ElementsMatch(t, tags[notify.Target]("json"), keysOf(target(&notify.Target{})))
	assert.ElementsMatch(t, tags[notify.Linear]("json"), keysOf(linear(new(*notify.Linear))))
	assert.ElementsMatch(t, plan.Formats(), formats)
	assert.ElementsMatch(t, agent.Names(), slices.Collect(maps.Keys(npmPackages)))

	manual, err := os.ReadFile("../../docs/settings.md")
	require.NoError(t, err)
	for _, key := range all {
		assert.True(t, strings.Contains(string(manual), "`"+key+"`"), "docs/settings.md lacks %s", key)
	}
}

func TestEveryFlagReachesItsKeyAndSurvivesALaterRun(t *testing.T) {
	var flags Flags
	for _, field := range reflect.ValueOf(&flags).Elem().Fields() {
		switch field.Kind() {
		case reflect.Pointer:
			field.Set(reflect.New(field.Type().Elem()))
		case reflect.Slice:
			field.Set(reflect.ValueOf([]string{"x"}))
		default:
			field.SetString("x")
		}
	}
	var given []string
	for _, entry := range flags.layer().children {
		given = append(given, entry.key)
	}
	assert.ElementsMatch(t, tags[Flags]("json"), given)
	assert.Subset(t, keysOf(keys(&Settings{})), given)
	assert.Equal(t, flags, Flags{}.Over(flags))
	assert.Equal(t, flags, flags.Over(Flags{}))
}

func TestTemplateLoadsAsWhatWasDetected(t *testing.T) {
	set := check.Set{
		Task:  commands("go vet ./...", "true", "null", `[ -z "$(x)" ] || ! 'a': #b`, "a\n\t\"b\""),
		Phase: []check.Check{{Run: "npm test", Dir: "my: web", Paths: []string{`a\[1\]/**`}, Timeout: time.Minute}},
		Final: commands("CI=true x || [ $? -eq 5 ]"),
	}
	s := layers{repo: Template(set, []check.Step{{Run: "echo '*' > a", Dir: "web"}, {Run: "uv sync"}}, []string{"make lint # a: b"})}.must(t)
	assert.Equal(t, set, s.Checks)
	assert.Equal(t, "( cd web && echo '*' > a ) && uv sync", s.Setup)

	empty := Template(check.Set{}, nil, nil)
	assert.Equal(t, defaults(), layers{repo: empty}.must(t))
	examples := regexp.MustCompile(`(?m)^# ([a-z_]+:|  )`).ReplaceAllString(empty, "$1")
	assert.NotEmpty(t, layers{repo: examples}.must(t).Notify, "the commented examples load too")
}
