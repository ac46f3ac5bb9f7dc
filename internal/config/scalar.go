package config

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/glob"
	"github.com/pawl/pawl/internal/sandbox"
)

// value reads a scalar with parse. What *to holds beforehand is the default that the schema shows.
func value[T comparable](to *T, s schema, what string, parse func(string) (T, bool)) rule {
	var zero T
	if *to != zero {
		s.Default, _ = json.Marshal(*to) // strings and finite numbers always marshal
	}
	return rule{schema: s, read: func(n node) error {
		v, ok := parse(strings.TrimSpace(n.text))
		if n.shape != scalar || !ok {
			return n.want(what)
		}
		*to = v
		return nil
	}}
}

func text(to *string) rule {
	return value(to, schema{Type: []string{"string", "number"}}, "some text", func(s string) (string, bool) {
		return s, s != "" && !strings.ContainsRune(s, 0)
	})
}

// word reads a name that is handed to a program as an argument, where it must not pass for an option.
func word(to *string) rule {
	return value(to, schema{Type: []string{"string", "number"}}, "a name", func(s string) (string, bool) {
		return s, s != "" && s[0] != '-' && !strings.ContainsAny(s, "\n\x00")
	})
}

func command(to *string) rule {
	r := value(to, schema{Type: []string{"string", "boolean"}}, "a command", func(s string) (string, bool) {
		return s, s != "" && !strings.ContainsRune(s, 0)
	})
	return r.then(fitsAShell).then(func(n node) error {
		if strings.HasPrefix(*to, "-") {
			return n.errorf("%s is not a command; if it stands between [ and ], %s", show(*to), quoteHint)
		}
		// Only what no shell would take is refused: the user's sh may know more than this parser.
		if _, err := syntax.NewParser().Parse(strings.NewReader(*to), ""); syntax.IsIncomplete(err) {
			return n.errorf("the command %s is unfinished: %w", show(*to), err)
		}
		return nil
	})
}

// fitsAShell refuses text that is too long to be an argument of sh, or too deep to parse in little memory.
func fitsAShell(n node) error {
	const mostKilobytes = 64
	if len(n.text) > mostKilobytes<<10 {
		return n.errorf("this is over the limit of %d KB: put it in a script", mostKilobytes)
	}
	if err := check.Shallow(n.text); err != nil {
		return n.errorf("%w: put it in a script", err)
	}
	return nil
}

func truth(s string) (v, ok bool) {
	switch strings.ToLower(strings.TrimSpace(s)) {
	case "true", "yes", "on", "y", "1":
		return true, true
	case "false", "no", "off", "n", "0":
		return false, true
	}
	return false, false
}

// declines reports whether s says "none" in one of the usual ways.
func declines(s string) bool {
	v, ok := truth(s)
	return ok && !v || strings.EqualFold(strings.TrimSpace(s), "none")
}

func boolean(to *bool) rule {
	return value(to, schema{Type: []string{"boolean"}}, "true or false", truth)
}

func count(to *int, most int) rule {
	s := schema{Type: []string{"integer"}, Minimum: new(1), Maximum: &most}
	return value(to, s, fmt.Sprintf("a whole number from 1 to %d", most), func(s string) (int, bool) {
		n, err := strconv.Atoi(strings.TrimSuffix(s, ".0"))
		return n, err == nil && n >= 1 && n <= most
	})
}

func parseDollars(s string) (float64, bool) {
	s = strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(s), "$"), "usd")
	f, err := strconv.ParseFloat(strings.TrimSpace(s), 64)
	return f, err == nil && f >= 0 && !math.IsInf(f, 0)
}

func dollars(to *float64) rule {
	s := schema{Type: []string{"number"}, Above: new(0)}
	return value(to, s, "an amount in USD above 0, such as 20 or 2.50", func(s string) (float64, bool) {
		f, ok := parseDollars(s)
		return f, ok && f > 0
	})
}

func price(to *float64) rule {
	s := schema{Type: []string{"number"}, Minimum: new(0)}
	return value(to, s, "a price in USD per million tokens, such as 1.25", parseDollars)
}

var longUnit = regexp.MustCompile(`(h)(?:ou)?rs?|(m)in(?:ute)?s?|(s)ec(?:ond)?s?|\s`)

func duration(to *time.Duration) rule {
	s := schema{Type: []string{"string"}, Pattern: `^([0-9.]+ ?[a-z]+ ?)+$`}
	r := value(to, s, "a time above 0 with its unit, such as 90s, 15m or 2h", func(s string) (time.Duration, bool) {
		d, err := time.ParseDuration(longUnit.ReplaceAllString(strings.ToLower(s), "$1$2$3"))
		return d, err == nil && d > 0
	})
	if *to != 0 {
		r.schema.Default = json.RawMessage(strconv.Quote(brief(*to)))
	}
	return r
}

// brief spells a duration without the zeros that time.Duration adds.
func brief(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

func oneOf(to *string, choices ...string) rule {
	r := value(to, schema{Enum: choices}, "one of "+strings.Join(choices, ", "), func(s string) (string, bool) {
		s = strings.ToLower(s)
		if slices.Contains(choices, sandbox.Off) && declines(s) {
			s = sandbox.Off
		} else if declines(s) {
			s = "none"
		}
		return s, slices.Contains(choices, s)
	})
	return rule{schema: r.schema, read: func(n node) error {
		err := r.read(n)
		if best, distance := nearest(n.text, choices); err != nil && distance <= 2 {
			return fmt.Errorf("%w: did you mean %q?", err, best)
		}
		return err
	}}
}

// inside reads a path that must stay in the repository.
func inside(to *string) rule {
	return text(to).then(func(n node) error {
		if !filepath.IsLocal(*to) || strings.HasPrefix(*to, "~/") {
			return n.want("a path inside the repository, from its root")
		}
		if len(*to) > len("./") {
			*to = strings.TrimPrefix(*to, "./")
		}
		return nil
	})
}

func pattern(to *string) rule {
	return inside(to).then(func(n node) error {
		if strings.HasPrefix(*to, "!") {
			return n.errorf("%s: patterns cannot be negated; list what is to match", show(*to))
		}
		if !glob.Valid(*to) {
			return n.errorf("%s is not a valid pattern: close its [ or {, or put a \\ before it", show(*to))
		}
		return nil
	})
}

// arguments reads a program's arguments: a list as it stands, or one string split as sh would split it.
func arguments(to *[]string) rule {
	r := list(to, func(arg *string) rule {
		return rule{schema: schema{Type: []string{"string", "number", "boolean"}}, read: func(n node) error {
			*arg = n.text
			if n.shape != scalar {
				return n.want("an argument")
			}
			return nil
		}}
	})
	return rule{schema: r.schema, read: func(n node) error {
		if n.shape != scalar {
			return r.read(n)
		}
		if err := fitsAShell(n); err != nil {
			return err
		}
		args, err := check.Words(n.text)
		if err != nil {
			return n.errorf("%s cannot be split into arguments (%w): write them as a list", show(n.text), err)
		}
		*to = args
		return nil
	}}
}
