package proof

import "regexp"

var rust = &language{
	name: "rust", source: regexp.MustCompile(`\.rs$`), cases: regexp.MustCompile(`(^|/)tests/[^/]+\.rs$`),
	block:  regexp.MustCompile(`^\s*#\[(\w+::)?test\b`),
	single: regexp.MustCompile(`^\s*#\[test\]`), off: "#[test] #[ignore]",
	inline:   regexp.MustCompile(`(?m)^#\[cfg\(test\)\]\s*(pub )?mod \w+ \{`),
	mustFail: "\n#[test]\nfn pawl_must_fail() {\n    assert_eq!(1, 2);\n}\n",
}

var (
	cargoPassed  = regexp.MustCompile(`^test (.+?)(?: \(line \d+\))?(?: - [a-z ]+)? \.\.\. ok$`)
	cargoSummary = regexp.MustCompile(`^test result: \w+\. (\d+ passed.*)|^Summary \[.*\] .*tests? run: (.*)`)
)

func readCargo(r *reading, line string) {
	if found := cargoPassed.FindStringSubmatch(line); found != nil {
		r.name(found[1])
	} else if found := cargoSummary.FindStringSubmatch(line); found != nil {
		n := counts(found[1] + found[2])
		r.count(rust.name, n["passed"], n["failed"], n["ignored"]+n["skipped"])
	}
}
