package plan

import (
	"cmp"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

const (
	maxSolutions     = 2000
	solutionsPerTask = 3
	// A solution opens with its title, tags and symptoms.
	solutionHead = 1024
)

var concernGuidance = map[string]string{
	"ecto": "Data layer: make migrations reversible, back validations with database constraints, pin values in " +
		"queries, preload instead of querying in a loop, and never keep money in a float.",
	"liveview": "LiveView: keep queries out of the disconnected mount, subscribe only once connected, use streams " +
		"for long lists, and authorize every event.",
	"oban": "Background jobs: make each job safe to run twice, pass ids under string keys rather than structs, and " +
		"decide its uniqueness and retries.",
	"otp": "Processes: add one only for state, concurrency or isolation, supervise it, and keep slow work out of its " +
		"callbacks.",
	"security": "Security: validate input where it enters, authorize every action on the server, build no atoms, " +
		"queries or markup from user input, and keep secrets out of code and logs.",
	"test": "Tests: assert on behaviour through public functions, cover the failures too, mock only what is outside " +
		"the system, and wait on messages rather than sleeping.",
	"direct": "",
}

// concernOf names a row's first concern, and joins the guidance of all of them.
func concernOf(tags []string) (concern, guidance string) {
	var texts []string
	for _, tag := range tags {
		for _, name := range strings.FieldsFunc(strings.ToLower(tag),
			func(r rune) bool { return r == '/' || r == ',' }) {
			name = strings.TrimSpace(name)
			concern = cmp.Or(concern, name)
			if text, known := concernGuidance[name]; !known {
				texts = append(texts, "Concern: "+name+". Follow this project's conventions for it.")
			} else if text != "" {
				texts = append(texts, text)
			}
		}
	}
	return concern, strings.Join(distinct(texts), "\n")
}

// solutions leads from a word to the solved problems that use it, and how much it weighs in each.
type solutions map[string]map[string]int

func readSolutions(in input) (index solutions, whole bool) {
	dir := filepath.Join(in.options.Root, ".claude", "solutions")
	if claude, _, ok := strings.Cut(in.path, "/.claude/plans/"); ok {
		dir = filepath.Join(claude, ".claude", "solutions")
	}
	index, seen := solutions{}, 0
	// Solutions are hints, so one that cannot be read is passed over.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		seen++
		if seen > maxSolutions {
			return fs.SkipAll
		}
		if err == nil && entry.Type().IsRegular() && strings.HasSuffix(name, ".md") {
			path := filepath.Join(dir, name)
			index.add(path, headOf(path), 1)
			index.add(path, name, 2)
		}
		return nil
	})
	return index, seen <= maxSolutions
}

func headOf(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, solutionHead))
	return string(head)
}

func (s solutions) add(path, text string, weight int) {
	for _, word := range keywordsOf(text) {
		if s[word] == nil {
			s[word] = map[string]int{}
		}
		s[word][path] = weight
	}
}

// matching lists the solutions that share a word of their name, or two of their opening, with text.
func (s solutions) matching(text string) []string {
	if len(s) == 0 {
		return nil
	}
	scores := map[string]int{}
	for _, word := range keywordsOf(text) {
		for path, weight := range s[word] {
			scores[path] += weight
		}
	}
	maps.DeleteFunc(scores, func(_ string, score int) bool { return score < 2 })
	paths := slices.SortedFunc(maps.Keys(scores), func(a, b string) int {
		return cmp.Or(scores[b]-scores[a], cmp.Compare(a, b))
	})
	return paths[:min(len(paths), solutionsPerTask)]
}

var fillerWords = wordSet(
	"the and for with from that this into when then than not are was has have add fix use new all any can via " +
		"its out write create update make implement direct file issue")

func keywordsOf(text string) []string {
	var words []string
	for _, word := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if stem := strings.TrimSuffix(word, "s"); len(stem) >= 3 && !fillerWords[word] && !fillerWords[stem] {
			words = append(words, stem)
		}
	}
	return distinct(words)
}
