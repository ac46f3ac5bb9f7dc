package check

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func onDisk(t *testing.T, files map[string]string) (root string, names []string) {
	root = t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	return root, slices.Collect(maps.Keys(files))
}

func TestProjectsWithOneToolAreDetected(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"cd api && sh ./mvnw -B test":  {"api/pom.xml": "", "api/mvnw": "", "api/core/pom.xml": ""},
		"gradle --no-daemon test":      {"settings.gradle": "", "app/build.gradle": ""},
		"bundle exec rails test":       {"Gemfile": "", "bin/rails": "", "test/a_test.rb": ""},
		"dotnet test Shop.sln":         {"Shop.sln": "", "tests/A/A.csproj": "xunit"},
		"dotnet test tests/A/A.csproj": {"tests/A/A.csproj": "xunit"},
		"php artisan test":             {"composer.json": "{}", "artisan": ""},
	} {
		root, names := onDisk(t, files)
		checks := Detect(root, names, false).Task
		require.Len(t, checks, 1, want)
		assert.Equal(t, want, checks[0].String())
	}
	root, names := onDisk(t, map[string]string{"android/build.gradle": "", "linux/CMakeLists.txt": "", "docs/Gemfile": ""})
	assert.Empty(t, Detect(root, names, false).All())
}

func TestWhatOnlyCIRunsIsNamed(t *testing.T) {
	root, names := onDisk(t, map[string]string{
		".github/workflows/nightly.yml": "on: schedule\njobs: {a: {steps: [{run: make test-slow}]}}\n",
		".github/workflows/ci.yml": `on: {pull_request: {}}
jobs:
  a:
    steps:
      - uses: actions/checkout@v4
      - run: |
          pip install pytest
          go test -v ./...
          ./deploy.sh test
      - {run: npm run lint, working-directory: web}
`})
	assert.Equal(t, []string{"cd web && npm run lint"}, InCI(root, names, Set{Task: []Check{{Run: "go test ./..."}}}))
}
