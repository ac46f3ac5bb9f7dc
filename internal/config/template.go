package config

import (
	_ "embed"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/pawl/pawl/internal/check"
)

//go:embed pawl.yaml.tmpl
var starter string

// Template returns the commented pawl.yaml that `pawl init` writes.
func Template(detected check.Set, setup []check.Step, inCI []string) string {
	var out strings.Builder
	t := template.Must(template.New("pawl.yaml").Funcs(template.FuncMap{
		"yaml": yamlText, "brief": brief, "item": checkItem,
	}).Parse(starter))
	data := struct {
		Checks   check.Set
		Setup    []check.Step
		InCI     []string
		Defaults Settings
	}{detected, setup, inCI, defaults()}
	if err := t.Execute(&out, data); err != nil {
		panic(err) // the template is built in, and tests run each of its branches
	}
	return out.String()
}

// checkItem is a check as an item of a list under `checks`.
func checkItem(c check.Check) string {
	if len(c.Paths) == 0 && c.Dir == "" && c.Timeout == 0 {
		return "    - " + yamlText(c.Run)
	}
	lines := []string{"    - run: " + yamlText(c.Run)}
	if c.Dir != "" {
		lines = append(lines, "dir: "+yamlText(c.Dir))
	}
	if len(c.Paths) > 0 {
		var globs []string
		for _, p := range c.Paths {
			globs = append(globs, strconv.Quote(p))
		}
		lines = append(lines, "paths: ["+strings.Join(globs, ", ")+"]")
	}
	if c.Timeout > 0 {
		lines = append(lines, "timeout: "+brief(c.Timeout))
	}
	return strings.Join(lines, "\n      ")
}

var plainText = regexp.MustCompile(`^[A-Za-z.][\w ./=&-]*[\w./]$`)

// yamlText quotes s unless YAML is sure to read it as it stands.
func yamlText(s string) string {
	if plainText.MatchString(s) && !strings.EqualFold(s, "null") {
		return s
	}
	if quoted := strconv.Quote(s); !strings.Contains(s, `"`) || !strconv.CanBackquote(s) {
		return quoted
	}
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}
