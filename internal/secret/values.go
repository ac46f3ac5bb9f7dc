// Package secret finds the secrets in an environment and masks them in text and streams.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// minLength keeps short values, which turn up in ordinary output by chance, from being masked.
const minLength = 8

var (
	// secretName matches whole words of a name, so that KEYBOARD, AUTHOR and TOKENIZERS_PARALLELISM do not count.
	secretName = regexp.MustCompile(`(TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|` +
		`(API|ACCESS|SECRET|PRIVATE)KEY)(_|\d|$)|` +
		`(^|_)(KEYS?|PASS|PWD|PAT|AUTH|AUTHORIZATION|COOKIE|WEBHOOK|JWT)(_|\d|$)`)
	// settingName matches names that describe a secret but hold none.
	settingName = regexp.MustCompile(`^GIT_CONFIG_KEY_|^(OLD)?PWD$|(^|_)(PUBLIC|PUBLISHABLE)_|` +
		`_(FILE|PATH|DIR|SOCK|SOCKET|ENV|NAME|USER|USERNAME|EMAIL|TYPE|MODE|METHOD|PROVIDER|BACKEND|HELPER|` +
		`HOST|DOMAIN|REGION|PREFIX|ENABLED|TTL|TIMEOUT|LIMIT|LENGTH|ALGORITHM)$`)
	urlPassword   = regexp.MustCompile(`://([^/:@\s]*)(?::([^/\s]*))?@`)
	fieldPassword = regexp.MustCompile(`(?i)(?:^|[\s;?&])(?:password|pwd|accountkey|token|api_?key)=([^\s;&]+)`)
	path          = regexp.MustCompile(`^(~|\.\.?)/|^/[^+=]*\.[^+=]*$|^(/[a-z][\w-]*){2}|^/(Users|Library|Volumes)/`)
	plainURL      = regexp.MustCompile(`^\w+://[^?]*$`)
)

// Values returns the secrets in env, a list of KEY=VALUE: the values of variables whose names say so, and passwords
// inside URLs and connection strings. Short values, paths and plain words are left out, since masking them would
// garble ordinary output.
func Values(env []string) []string {
	var values []string
	add := func(value string) {
		if len(value) >= minLength && !plainWord(value) && !path.MatchString(value) {
			values = append(values, value)
		}
	}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		value = strings.TrimSpace(value)
		if len(value) < minLength {
			continue
		}
		if holdsSecret(strings.ToUpper(name), value) {
			add(value)
			for _, part := range parts(value) {
				add(part)
			}
		}
		for _, password := range passwordsIn(value) {
			add(password)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// Holds reports whether a KEY=VALUE entry has a secret. One that is too short to be masked counts too.
func Holds(entry string) bool {
	name, value, _ := strings.Cut(entry, "=")
	return len(Values([]string{entry})) > 0 ||
		holdsSecret(strings.ToUpper(name), value) && !path.MatchString(value) && !switchValue.MatchString(value)
}

var switchValue = regexp.MustCompile(`(?i)^(|\d{1,3}|true|false|yes|no|on|off|none)$`)

func holdsSecret(name, value string) bool {
	if !secretName.MatchString(name) || settingName.MatchString(name) {
		return false
	}
	// AUTH_URL and TOKEN_ENDPOINT are addresses; a webhook's address is its credential.
	return !plainURL.MatchString(value) || strings.Contains(name, "WEBHOOK")
}

// parts returns the pieces of a value that get printed alone: a header's token, and the lines of a key.
func parts(value string) []string {
	if scheme, token, ok := strings.Cut(value, " "); ok && (scheme == "Bearer" || scheme == "Basic") {
		return []string{token}
	}
	var lines []string
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if len(line) >= 4*minLength && !strings.HasPrefix(line, "-----") {
			lines = append(lines, line)
		}
	}
	return lines
}

func passwordsIn(value string) []string {
	var passwords []string
	if strings.Contains(value, "@") {
		for _, match := range urlPassword.FindAllStringSubmatch(value, -1) {
			passwords = append(passwords, match[2])
			if user := match[1]; len(user) >= 3*minLength { // a token in place of the user
				passwords = append(passwords, user)
			}
		}
	}
	if strings.Contains(value, "=") {
		for _, match := range fieldPassword.FindAllStringSubmatch(value, -1) {
			passwords = append(passwords, match[1])
		}
	}
	return passwords
}

// plainWord reports whether value is a number, or a word such as "disabled" or "postgres". A masked number would also
// break the JSON that agents print.
func plainWord(value string) bool {
	const longestWord, longestNumber = 11, 13
	only := func(is func(rune) bool, s string) bool {
		return !strings.ContainsFunc(s, func(r rune) bool { return !is(r) })
	}
	if only(unicode.IsDigit, value) {
		return len(value) <= longestNumber
	}
	word := only(unicode.IsLetter, value) && (only(unicode.IsLower, value[1:]) || only(unicode.IsUpper, value))
	return word && len(value) <= longestWord || slices.Contains([]string{"placeholder", "not-needed"}, value)
}
