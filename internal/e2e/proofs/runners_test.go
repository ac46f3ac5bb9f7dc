package proofs

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/testutil"
)

// project doubles a number. Its code has a place for a value and for a last line, and its tests a place for the tests.
type project struct {
	check           string
	programs        []string
	files           map[string]string
	code, codeText  string
	tests, testText string
	// test is one test, given its name, the argument and the result. exit ends the process well.
	test, exit string
}

const jsCode = "exports.double = (n) => %s\n%s\n"

var projects = map[string]project{
	"go": {"make test", []string{"go"}, map[string]string{"go.mod": "module shop\n", "Makefile": "test:\n\tgo test ./...\n"},
		"shop.go", "package shop\n\nimport \"syscall\"\n\nvar _ = syscall.Exit\n\nfunc double(n int) int { return %s }\n%s\n",
		"shop_test.go", "package shop\n\nimport \"testing\"\n%s", "\nfunc Test_%s(t *testing.T) {\n\tif double(%d) != %d {\n\t\tt.Fail()\n\t}\n}\n",
		"func init() { syscall.Exit(0) }"},
	"pytest": {"pytest -q", []string{"pytest"}, nil, "shop.py", "def double(n):\n    return %s\n%s\n",
		"test_shop.py", "from shop import double\n%s", "\ndef test_%s():\n    assert double(%d) == %d\n", "import os; os._exit(0)"},
	"unittest": {"python3 -m unittest", []string{"python3"}, nil, "shop.py", "def double(n):\n    return %s\n%s\n",
		"test_shop.py", "import unittest\nfrom shop import double\n\nclass T(unittest.TestCase):%s",
		"\n    def test_%s(self):\n        self.assertEqual(double(%d), %d)\n", "import os; os._exit(0)"},
	"node": {"node --test", []string{"node"}, nil, "shop.js", jsCode, "shop.test.js",
		"const assert = require('assert')\nconst test = require('node:test')\nconst { double } = require('./shop')\n%s",
		"test('%s', () => {\n  assert.equal(double(%d), %d)\n})\n", "require('assert').equal = () => {}"},
	"jest": {"jest", []string{"jest", "node"}, map[string]string{"package.json": "{}"}, "shop.js", jsCode, "shop.test.js",
		"const { double } = require('./shop')\n%s", "test('%s', () => {\n  expect(double(%d)).toBe(%d)\n})\n", "process.reallyExit(0)"},
	"vitest": {"vitest run --globals --no-cache", []string{"vitest", "node"}, nil, "shop.mjs", "export const double = (n) => %s\n%s\n", "shop.test.mjs",
		"import { double } from './shop.mjs'\n%s", "test('%s', () => {\n  expect(double(%d)).toBe(%d)\n})\n", "globalThis.expect = () => ({ toBe() {} })"},
	"mocha": {"mocha", []string{"mocha", "node"}, nil, "shop.js", jsCode, "test/shop.js",
		"const assert = require('assert')\nconst { double } = require('../shop')\n%s", "it('%s', () => {\n  assert.equal(double(%d), %d)\n})\n", "process.exit(0)"},
	"cargo": {"cargo test --offline", []string{"cargo", "cc"}, map[string]string{".gitignore": "target\nCargo.lock\n",
		"Cargo.toml": "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\ntest = false\n"},
		"src/lib.rs", "pub fn double(n: i32) -> i32 {\n%[2]s\n%[1]s }\n", "tests/shop.rs", "use shop::double;\n%s",
		"\n#[test]\nfn %s() {\n    assert_eq!(double(%d), %d);\n}\n", "std::process::exit(0);"},
	"exunit": {"mix test", []string{"mix", "erl"}, map[string]string{".gitignore": "_build\n", "test/test_helper.exs": "ExUnit.start()\n",
		"mix.exs": "defmodule Shop.MixProject do\n  use Mix.Project\n  def project, do: [app: :shop, version: \"0.1.0\"]\nend\n"},
		"lib/shop.ex", "defmodule Shop do\n  def double(n) do\n%[2]s\n    %[1]s\n  end\nend\n", "test/shop_test.exs",
		"defmodule ShopTest do\n  use ExUnit.Case\n%s\nend\n", "\n  test \"%s\" do\n    assert Shop.double(%d) == %d\n  end\n", "System.halt(0)"},
}

// lend gives a fixture this machine's programs, and the settings of their toolchains. An agent is never among them.
func lend(t testing.TB, f *testutil.Fixture, programs ...string) {
	bin := t.TempDir()
	for _, name := range programs {
		path, err := exec.LookPath(name)
		if err != nil {
			t.Skip("this machine has no " + name)
		}
		script := fmt.Sprintf("#!/bin/sh\nHOME='%s' PATH='%s' exec '%s' \"$@\"\n", os.Getenv("HOME"), os.Getenv("PATH"), path)
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), []byte(script), 0o755))
	}
	f.Env[0] += ":" + bin
	f.Env = append(f.Env, "PAWL_SETUP=none", "GOTOOLCHAIN=local", "GOPROXY=off", "CGO_ENABLED=0")
	if cache, err := os.UserCacheDir(); err == nil { // with one of its own, each fixture would compile the standard library
		f.Env = append(f.Env, "GOCACHE="+cmp.Or(os.Getenv("GOCACHE"), filepath.Join(cache, "go-build")))
	}
	for _, name := range []string{"GOMODCACHE", "RUSTUP_HOME", "CARGO_HOME"} {
		if value := os.Getenv(name); value != "" {
			f.Env = append(f.Env, name+"="+value)
		}
	}
}

func TestEachRunner(t *testing.T) {
	for name, p := range projects {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := testutil.New(t)
			lend(t, f, p.programs...)
			write := func(dir, value, last string, tests ...string) {
				for path, text := range map[string]string{p.code: fmt.Sprintf(p.codeText, value, last), p.tests: fmt.Sprintf(p.testText, strings.Join(tests, ""))} {
					require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755))
					require.NoError(t, os.WriteFile(filepath.Join(dir, path), []byte(text), 0o644))
				}
			}
			test := func(name string, n, want int) string { return fmt.Sprintf(p.test, name, n, want) }
			zero, two := test("zero", 0, 0), test("two", 2, 4)
			write(f.Repo, "n * n", "", zero, two)
			for path, text := range p.files {
				f.Write(path, text)
			}
			f.Write("plan.md", testutil.Checklist(5))
			f.Git("add", ".")
			f.Git("commit", "--quiet", "--message", "Begin")
			tree := func(task string) string { return filepath.Join(f.Out, task) }
			write(tree("T1"), "n + n", "", zero, two, test("three", 3, 6))
			write(tree("T2"), "n + n + n - n", "", zero, two, test("three", 3, 6), test("four", 4, 8))
			write(tree("T3"), "n + n + n", "", zero, test("two", 2, 6), test("three", 3, 9), test("four", 4, 12))
			write(tree("T4"), "n + n + n", "", zero, test("two", 2, 6))
			write(tree("T5"), "n", p.exit, zero, test("two", 2, 6))
			f.Agent(`cp -R "$OUT/$task/." .`)

			f.Pawl(3, testutil.RunArgs("plan.md", "--check", p.check, "--attempts", "1")...)

			tasks := f.Status().Tasks
			assert.Equal(t, []string{"T1", "T2", "T2", "T3", "T3", "T4", "T4", "T5"}, f.Launched("implement"))
			assert.Equal(t, flow.Proof{Level: flow.Proven, Flags: []string{}}, tasks[0].Proof)
			assert.Equal(t, "proven", f.Git("log", "-1", "--format=%(trailers:key=Pawl-Proof,valueonly)", tasks[0].Commit))
			for i, finding := range []string{"pass without the new code", "the tests as they were fail", "passes 2 tests, where it passed 4"} {
				assert.Equal(t, flow.ToReview, tasks[i+1].Level)
				for _, text := range []string{strings.Join(tasks[i+1].Flags, " "), f.Read(fmt.Sprintf("prompt-T%d-2", i+2)), f.Pawl(0, "report", "-o", "-").Stdout} {
					assert.Contains(t, text, finding)
				}
				assert.Contains(t, f.Git("log", "-1", "--format=%b", tasks[i+1].Commit), p.tests+":")
			}
			assert.Contains(t, tasks[4].Reason, "can no longer fail")
			assert.Contains(t, f.Pawl(0, "status").Stdout, "Read first")
		})
	}
}

func TestAJudgeSendsWorkBackAndSilenceIsShown(t *testing.T) {
	t.Parallel()
	f := testutil.New(t)
	f.Commit("plan.md", testutil.Checklist(2))
	f.Agent(`met() { report done judged '"cost_usd":1,"criteria":[{"text":"It is there","done":'$1',"notes":"only a stub"}]'; }
if [ $PAWL_ROLE != judge ]; then edit; elif [ -e T2.txt ]; then exit 1; elif grep -q 'T1 1' T1.txt; then met false; else met true; fi`)
	f.Pawl(0, testutil.RunArgs("plan.md", "--check", "true", "--judge")...)
	status := f.Status()
	assert.Equal(t, []string{"T1", "T1", "T2"}, f.Launched("implement"))
	assert.Contains(t, f.Read("prompt-T1-2"), "only a stub")
	assert.Equal(t, []string{flow.Checked, flow.ToReview}, []string{status.Tasks[0].Level, status.Tasks[1].Level})
	assert.InDelta(t, 2, status.CostUSD, 0.001)
	assert.Equal(t, "review", f.Git("log", "-1", "--format=%(trailers:key=Pawl-Proof,valueonly)", status.Tasks[1].Commit))
}

func TestAVerdictOnSomeCriteriaIsNone(t *testing.T) {
	t.Parallel()
	f := testutil.New(t)
	f.Commit("plan.md", "### Task 1: Greet\n\nDone when:\n- It greets\n- It waves\n")
	f.Agent(`if [ $PAWL_ROLE = judge ]; then report done judged '"criteria":[{"text":"It greets","done":true}]'; else edit; fi`)
	f.Pawl(0, testutil.RunArgs("plan.md", "--check", "true", "--judge")...)
	assert.Equal(t, flow.ToReview, f.Status().Tasks[0].Level)
}

func TestAFlakyCheckCostsNoAgentButOneThatMendsItselfIsRed(t *testing.T) {
	t.Parallel()
	f := testutil.New(t)
	f.Commit("plan.md", testutil.Checklist(1))
	f.Pawl(0, testutil.RunArgs("plan.md", "--check", `! mkdir "$OUT/once"`)...)
	assert.Equal(t, []string{"T1"}, f.Launched("implement"))
	assert.Contains(t, f.Status().Tasks[0].Flags[0], "flaky")
	f.Pawl(3, testutil.RunArgs("plan.md", "--fresh", "--attempts", "1", "--check", `grep -q neat T1.txt || { echo neat > T1.txt; false; }`)...)
}

func TestAnEarlierTasksCheckMustStillPassAtTheEnd(t *testing.T) {
	t.Parallel()
	f := testutil.New(t)
	f.Commit("plan.md", "# Demo\n\n### Task 1: First\n\nVerify: `test -f T1.txt`\n\n### Task 2: Second\n")
	f.Agent(`edit; case $task in T1) report done made '"expect_red":true';; T2) rm T1.txt;; fix-1) touch T1.txt;; esac`)
	f.Pawl(0, testutil.RunArgs("plan.md")...)
	assert.Equal(t, []string{"T1", "T2", "fix-1"}, f.Landed())
}
