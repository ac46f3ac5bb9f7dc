package glob

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMatch(t *testing.T) {
	const file = "web/src/a.ts"
	for _, pattern := range []string{"web", "web/", "/web", "./web/**", "*.ts", "**/*.{ts,js}", "web/*", file, "."} {
		assert.True(t, Match(pattern, file), pattern)
	}
	for _, pattern := range []string{"we", "src", "a.ts", "*.js", "./*.ts", "web/*.ts", "["} {
		assert.False(t, Match(pattern, file), pattern)
	}
	assert.True(t, Match("app/[id]", "app/[id]/page.tsx"))
}

func TestMatchAny(t *testing.T) {
	assert.True(t, MatchAny([]string{"docs/", "*.go"}, "src/a.go"))
	assert.False(t, MatchAny([]string{"docs/", "a.go"}, "src/a.go"))
	assert.False(t, MatchAny(nil, "src/a.go"))
}

func TestValid(t *testing.T) {
	assert.True(t, Valid("src/**/*.{ts,js}"))
	assert.False(t, Valid("src/[a"))
}

func TestOverlap(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"a.go", "a.go", true},
		{"./a.go", "a.go", true},
		{"a.go", "b.go", false},
		{"app/[id]/page.tsx", "app/[id]/page.tsx", true},
		{"src", "src/a.go", true},
		{"src/", "src/deep/a.go", true},
		{"src", "src2/a.go", false},
		{"src/*.go", "src/a.go", true},
		{"src/*.go", "src/a.ts", false},
		{"src/*.go", "src/deep/a.go", false},
		{"src/{a,b}.go", "src/b.go", true},
		{"src/**", "src/deep/a.go", true},
		{"src/*.go", "src/", true},
		{"**/*.go", "src/", true},
		{"**/*.go", "README.md", false},
		{"src/*/view.go", "src/login/", true},
		{"src/*.go", "src/*_test.go", true},
		{"src/a*", "src/*z", true},
		{"src/**/*.go", "src/deep/*", true},
		{"src/*.go", "src/*.ts", false},
		{"src/**", "web/**", false},
		{"*.go", "src/deep/a.go", true},
		{"*.go", "src/*_test.go", true},
		{"*.go", "src/*.ts", false},
		{"*.go", "v1.2/", true},
		{"*.d", "conf.d/a.txt", true},
		{"src/*_mod", "src/*/a.go", true},
		{"{src/a,web}/*.go", "web/x*", true},
		{"app/[id]/page.tsx", "app/[id]/layout.tsx", false},
	} {
		assert.Equal(t, c.want, Overlap([]string{"x.txt", c.a}, []string{c.b, "y.txt"}), "%s and %s", c.a, c.b)
		assert.Equal(t, c.want, Overlap([]string{c.b}, []string{c.a}), "%s and %s", c.b, c.a)
	}
}

func TestPatternsThatCoverOneFileOverlap(t *testing.T) {
	const file = "src/login/view.go"
	covering := rapid.Custom(func(t *rapid.T) string {
		part := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "part") }
		top, middle := part("src", "./src", "*", "s*", "{src,web}"), part("/login", "/*", "/**", "/l?gin", "/*in")
		return part(".", "src", "src/login/", "*.go", "v*", "log*", "**/*.go", "{src/login,web}/*.go", top+"/**",
			top+middle, top+middle+part("/view.go", "/*.go", "/v*", "/*", "/[uv]iew.*"))
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b := covering.Draw(t, "a"), covering.Draw(t, "b")
		require.True(t, Match(a, file) && Match(b, file))
		require.True(t, Overlap([]string{a}, []string{b}), "%s and %s", a, b)
	})
}

func TestExactImpliesNoFolderAndNoDepth(t *testing.T) {
	assert.True(t, Exact("./packages/*/", "packages/web"))
	assert.False(t, Exact("packages/*", "packages/web/fixture"))
	assert.False(t, Exact("*.mk", "make/rules.mk"))
}
