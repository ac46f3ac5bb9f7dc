package conventional

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHeader(t *testing.T) {
	for _, c := range []struct{ kind, scope, title, want string }{
		{"", "", "Add a cart.", "feat: add a cart"},
		{" Fix", "ui/cart", "Re-run it...", "fix(ui/cart): re-run it"},
		{"feature", "a): b\nPawl-Task: T9", "A cart", "feat: a cart"},
		{"fix", strings.Repeat("s", 31), "x", "fix: x"},
		{"", "", "API keys expire", "feat: `API` keys expire"},
		{"", "", "Cargo.toml: pin it", "feat: `Cargo.toml`: pin it"},
		{"", "", "iOS builds", "feat: iOS builds"},
		{"", "", "ℝ is dense", "feat: `ℝ` is dense"},
		{"", "", "Добавить корзину", "feat: добавить корзину"},
		{"", "", "APIキーを追加", "feat: `API`キーを追加"},
		{"", "", "Fix(db)!: Drop it", "fix(db)!: drop it"},
		{"perf", "", "fix(db): drop it", "perf(db): drop it"},
		{"", "core", "Call f(): Twice", "feat: call f(): Twice"},
		{"", "", " . ", "feat: untitled"},
		{"", "", strings.Repeat("x", 94), "feat: " + strings.Repeat("x", 94)},
		{"", "", strings.Repeat("🛒", 48), "feat: " + strings.Repeat("🛒", 46) + "…"},
	} {
		assert.Equal(t, c.want, Header(c.kind, c.scope, c.title))
	}
}

func TestMainType(t *testing.T) {
	assert.Equal(t, "feat", MainType([]string{"fix: a", "feat(b): c"}))
	assert.Equal(t, "fix", MainType([]string{"test: a", "fix: b"}))
	assert.Equal(t, "docs", MainType([]string{"[T1] a", "docs: b", "ci: c"}))
	assert.Empty(t, MainType(nil))
}

func TestFold(t *testing.T) {
	x := func(n int) string { return strings.Repeat("x", n) }
	for text, want := range map[string]string{
		"a\n\n" + x(100) + "\n": "a\n\n" + x(100) + "\n",
		x(60) + " " + x(60):     x(60) + "\n  " + x(60),
		"- " + x(200):           "- " + x(98) + "\n  " + x(98) + "\n  " + x(4),
		x(100) + "  ":           x(100),
		x(99) + "🛒":             x(99) + "\n  🛒",
	} {
		assert.Equal(t, want, Fold(text))
		assert.Equal(t, want, Fold(want))
	}
}
