package proof

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func follows(changes []Change) bool { return renamesIn(sortChanges(changes)).follows }

func TestARenameIsToldFromAnotherChange(t *testing.T) {
	code := Change{Path: "shop.py", Before: "def total(p): pass", After: "def amount(p): pass"}
	renamed := Change{Path: "test_shop.py", Before: pyTests, After: strings.ReplaceAll(pyTests, "total", "amount")}
	assert.True(t, follows([]Change{code, renamed}))
	renamed.After = strings.Replace(renamed.After, "== 3", "== 2", 1)
	assert.False(t, follows([]Change{code, renamed}))
	assert.False(t, follows([]Change{code, edited("assert total([1])", "print total([1])")}))
}

func TestAMoveIsARenameAndAnotherErrorIsNot(t *testing.T) {
	const code = "def total(p): raise ValueError()"
	assert.True(t, follows([]Change{{Path: "shop.py", Deleted: true, Before: code}, {Path: "app/store.py", Added: true, After: code},
		{Path: "test_shop.py", Deleted: true, Before: pyTests},
		{Path: "test_store.py", Added: true, After: strings.Replace(pyTests, "shop", "app.store", 1)}}))
	assert.False(t, follows([]Change{{Path: "shop.py", Before: code, After: "def total(p): raise TypeError()"},
		{Path: "test_shop.py", Before: "raises(ValueError)", After: "raises(TypeError)"}}))
}

func TestANameIsRenamedWhereverItIsDeclared(t *testing.T) {
	const goTest = "func TestSum(t *testing.T) {\n\tif total(1) != 1 {\n\t\tt.Fatalf(\"total gave %d\", 1)\n\t}\n}\n"
	for _, c := range []struct{ path, code, tests, test string }{
		{"shop.go", "package shop\n\nfunc total(n int) int { return n }\n", "shop_test.go", goTest},
		{"shop.go", "package shop\n\n// The amount.\nfunc (c *Cart) total(n int) int { return n }\n", "shop_test.go", goTest},
		{"shop.go", "type Item struct{ total int }\n", "shop_test.go", goTest},
		{"shop.go", "type Item struct {\n\ttotal int\n}\n", "shop_test.go", goTest},
		{"shop.py", "import math\n\n\nclass Cart:\n    def total(self):\n        pass\n", "test_shop.py", pyTests},
		{"shop.py", "def add(prices, total=0):\n    pass\n", "test_shop.py", "def test_a():\n    assert add([], total=1) == 1\n"},
		{"shop.js", "class Cart {\n  total(n) {\n  }\n}\n", "shop.test.js", "test('total adds', () => {\n  ok(c.total(1))\n})\n"},
	} {
		rename := func(path, text string) Change {
			return Change{Path: path, Before: text, After: strings.ReplaceAll(text, "total", "amount")}
		}
		assert.True(t, follows([]Change{rename(c.path, c.code), rename(c.tests, c.test)}), c.code)
	}
}

func TestANewNameBesideTheOldIsNoRename(t *testing.T) {
	tests := Change{Path: "test_shop.py", Before: pyTests, After: strings.ReplaceAll(pyTests, "total", "amount")}
	const code = "def total(p):\n    return sum(p)\n"
	assert.False(t, follows([]Change{{Path: "shop.py", Before: code, After: "def total(p):\n    return 0\ndef amount(p):\n    return sum(p)\n"}, tests}))
	renamed := Change{Path: "shop.py", Before: code, After: strings.ReplaceAll(code, "total", "amount")}
	assert.True(t, follows([]Change{renamed, tests}))
	grown := tests
	grown.After += "\n    def test_none(self):\n        assert amount([]) == 0\n"
	assert.True(t, follows([]Change{renamed, grown}))
	grown.After += "\n    def setUp(self):\n        self.skipTest()\n"
	assert.False(t, follows([]Change{renamed, grown}))
	tests.After = strings.Replace(tests.After, "def test_two", "def Test_two", 1)
	assert.False(t, follows([]Change{renamed, tests}), "the runner no longer collects it")
	assert.False(t, follows([]Change{renamed, {Path: "test_shop.py", Before: `name(total) == "total"`, After: `name(amount) == "amount"`}}))
}

func TestAMovedFunctionTakesItsImportAlong(t *testing.T) {
	code := []Change{{Path: "money.py", Added: true, After: "def total(p): pass"},
		{Path: "shop.py", Before: "def total(p): pass\ndef name(): pass", After: "def name(): pass"}}
	assert.True(t, follows(append(code, edited("from shop", "from money"))))
	assert.False(t, follows(append(code, edited("from shop", "from fake"))))
}

func TestATestThatIsRenamedOrMovedIsNotDropped(t *testing.T) {
	before := Tally{Passed: 4, Names: []string{"TestTotal in shop", "a.py::T::test_a[1]", "total adds", "TestGone in shop", "a.py::test_b[old]"}}
	now := Tally{Passed: 4, Names: []string{"TestSum in shop", "b.py::T::test_a[1]", "sum adds", "TestNew in shop", "a.py::test_b[new]"}}
	found := renames{now: map[string][]string{"TestTotal": {"TestSum"}, "total": {"sum"}}}
	assert.Equal(t, []string{"TestGone in shop", "a.py::test_b[old]"}, found.dropped(before, now))
}

func TestOnlyImportsMayDifferWhenCodeMoves(t *testing.T) {
	const tests = "from shop import (\n    fee,\n    total,\n)\n\ndef test_a():\n    check(\n        total(),\n        350,\n    )\n"
	moves := func(replacements ...string) bool {
		return follows([]Change{{Path: "shop.py", Deleted: true, Before: "def total(): pass"}, {Path: "store.py", Added: true, After: "def total(): pass"},
			{Path: "test_a.py", Before: tests, After: strings.NewReplacer(replacements...).Replace(tests)}})
	}
	assert.True(t, moves("shop", "store"))
	assert.True(t, moves("shop", "store", "fee,", "total,", "    total,", "    fee,"))
	assert.False(t, moves("shop", "store", "350", "250"))
	assert.False(t, Change{Path: "test_a.py", Before: "WANT = [\n    350,\n]\n" + pyTests, After: "WANT = [\n    250,\n]\n" + pyTests}.onlyAdds())
}

func TestAPackageMovesWithItsTestsAndTheirData(t *testing.T) {
	moves := func(golden string) bool {
		var changes []Change
		for name, text := range map[string]string{"shop.go": "func total() {}", "shop_test.go": "func TestA() {}", "testdata/a.txt": ""} {
			changes = append(changes, Change{Path: "shop/" + name, Deleted: true, Before: text, Blob: text + "1"},
				Change{Path: "internal/shop/" + name, Added: true, After: text, Blob: text + golden})
		}
		return follows(changes)
	}
	assert.True(t, moves("1"))
	assert.False(t, moves("2"))
}
