package effect

import (
	"regexp"
	"slices"
	"strings"
)

// This file judges the programs that look at files, servers and databases.

var (
	lookers = setOf("[ true false : echo printf cat ls head wc grep egrep fgrep rg ag diff cmp comm jq cut tr uniq nl " +
		"stat file which type pwd cd pushd popd set unset exit read sleep seq expr basename dirname realpath readlink " +
		"du df tree printenv uname whoami column od strings md5sum sha1sum sha256sum shasum identify pdfinfo " +
		"pg_isready")
	// lookersUnless only look, unless an argument matches.
	lookersUnless = map[string]*regexp.Regexp{
		"tail": regexp.MustCompile(`^-[a-z0-9]*[fF]$|^--follow`),
		"sort": regexp.MustCompile(`^-[a-z]*o|^--output`),
		"yq":   regexp.MustCompile(`^-[a-z]*i|^--in-?place`),
		"sed":  regexp.MustCompile(`^-[a-zA-Z]*[if]|^--in-place|(^|[;/\d$]\s*[gp]*)[we]( |$)`),
		"awk":  regexp.MustCompile(`^-[if]|system|getline|print[^;}]*[>|]`),
		"date": regexp.MustCompile(`^-s|^--set`),
		"sips": regexp.MustCompile(`^-([^g]|g.)`),
	}
	comparison = regexp.MustCompile(`^(-\w+|!?==?)$`)
	findWrites = regexp.MustCompile(`^-(delete|fprint\w*|fls)$`)
	findStarts = setOf("-exec -execdir -ok -okdir")
)

func (c call) asLook() (verifies, known bool) {
	switch c.name {
	case "test": // without an operator it is a sentence
		return c.has(comparison) || len(c.args) == 1, true
	case "tee":
		files := operands(c.args, nil)
		return !slices.ContainsFunc(files, func(file string) bool { return !scratchFile.MatchString(file) }), true
	case "find":
		return c.findVerifies(), true
	}
	if unless := lookersUnless[c.name]; unless != nil {
		return !c.has(unless), true
	}
	return lookers[c.name], lookers[c.name]
}

func (c call) findVerifies() bool {
	for args := c.args; ; {
		at := slices.IndexFunc(args, findStarts.has)
		if at < 0 {
			return !c.has(findWrites)
		}
		end := at + slices.IndexFunc(args[at:], func(word string) bool { return word == "+" || strings.HasSuffix(word, ";") })
		if end <= at || !c.starts(args[at+1:end]) {
			return false
		}
		args = args[end:]
	}
}

var (
	curlSends = regexp.MustCompile(`^-[a-zA-Z]*[dFTKOQ]|^--(data|form|json|upload|config|remote-name|quote)`)
	// curlValue matches the flags for the method and the output, with the value if it is in the same word.
	curlValue = regexp.MustCompile(`^(?:-[a-zA-Z]*?([Xo])|--(request|output)(?:=|$))(.*)`)
	wgetLooks = regexp.MustCompile(`^(--spider|-q?O-)$`)
	wgetSends = regexp.MustCompile(`^--(post|method|body)`)
	lastStep  = regexp.MustCompile(`^[^-]?[\w:.$/-]*/([\w-]+)/?(\?.*)?$`)

	sqlClients = setOf("psql mysql mariadb sqlite3 duckdb")
	sqlReads   = regexp.MustCompile(`(?i)^\s*((select|show|describe)\s[^;\\]*|\\+(d\w*|l)\+?( [\w.]+)?|` +
		`\.(schema|tables|indexes)( \w+)?);?\s*$`)
	// sqlCall finds what a query may change things with: INTO, or a function.
	sqlCall       = regexp.MustCompile(`(?i)\binto\b|(\w+)\s*\(`)
	sqlPlainCalls = setOf("count min max sum avg exists in and or not where from select coalesce version")
	sqlFile       = regexp.MustCompile(`^(-f|--file|-init|-cmd|-o|--output)`)
	sqlFlag       = regexp.MustCompile(`^(-[a-zA-Z]*[ce]|--command|--execute)$`)
)

func (c call) asClient() (verifies, known bool) {
	switch {
	case c.name == "curl":
		return c.curlVerifies() && !c.asksToAct(), true
	case c.name == "wget":
		return c.has(wgetLooks) && !c.has(wgetSends) && !c.asksToAct(), true
	case c.name == "redis-cli":
		words := operands(c.args, setOf("-h -p -n -u -a"))
		return len(words) > 0 && setOf("ping get exists info keys ttl dbsize")[strings.ToLower(words[0])], true
	case sqlClients[c.name]:
		queries := c.queries()
		return len(queries) > 0 && !c.has(sqlFile) && !slices.ContainsFunc(queries, queryActs), true
	}
	return false, false
}

func (c call) curlVerifies() bool {
	for i, arg := range c.args {
		m := curlValue.FindStringSubmatch(arg)
		if m == nil {
			continue
		}
		value := m[3]
		if value == "" && i+1 < len(c.args) {
			value = c.args[i+1]
		}
		if value != "GET" && value != "HEAD" && !scratchFile.MatchString(value) {
			return false
		}
	}
	return !slices.ContainsFunc(c.args, func(arg string) bool { return arg != "-XGET" && curlSends.MatchString(arg) })
}

// asksToAct says that an address ends in a verb, as those of hooks do.
func (c call) asksToAct() bool {
	return slices.ContainsFunc(c.args, func(arg string) bool {
		m := lastStep.FindStringSubmatch(arg)
		return m != nil && m[1] != "live" && acting.hasAny(wordsOf(m[1]))
	})
}

// queries lists the statements among a database client's arguments.
func (c call) queries() []string {
	if c.name == "sqlite3" || c.name == "duckdb" {
		words := operands(c.args, nil)
		return words[min(len(words), 1):]
	}
	var queries []string
	for i, arg := range c.args {
		if flag, value, joined := strings.Cut(arg, "="); joined && sqlFlag.MatchString(flag) {
			queries = append(queries, value)
		} else if sqlFlag.MatchString(arg) && i+1 < len(c.args) {
			queries = append(queries, c.args[i+1])
		}
	}
	return queries
}

func queryActs(query string) bool {
	return !sqlReads.MatchString(query) || slices.ContainsFunc(sqlCall.FindAllStringSubmatch(query, -1),
		func(m []string) bool { return !sqlPlainCalls[strings.ToLower(m[1])] })
}
