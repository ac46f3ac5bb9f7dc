// Package environ reads an environment that is not this process's own.
package environ

import (
	"slices"
	"strings"
)

// Lookup returns a variable's value among KEY=VALUE entries. As for a program that is given them, the last one wins.
func Lookup(env []string, name string) (value string, found bool) {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// Get is Lookup for a variable whose absence is the same as an empty value.
func Get(env []string, name string) string {
	value, _ := Lookup(env, name)
	return value
}
