// Package version says which release of pawl this binary is.
package version

import (
	"runtime/debug"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// release is set by the linker: -X github.com/pawl/pawl/internal/version.release=1.2.3.
var release string

// String is the release, else the module version that `go install` recorded, else "dev". It has no leading "v".
func String() string {
	if release != "" {
		return strings.TrimPrefix(release, "v")
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return strings.TrimPrefix(info.Main.Version, "v")
	}
	return "dev"
}

// Later reports whether a and b are both semantic versions and a is the later.
// A version that is not semantic, such as "dev", is neither later nor earlier than any other.
func Later(a, b string) bool {
	first, errA := semver.StrictNewVersion(strings.TrimPrefix(a, "v"))
	second, errB := semver.StrictNewVersion(strings.TrimPrefix(b, "v"))
	return errA == nil && errB == nil && first.GreaterThan(second)
}
