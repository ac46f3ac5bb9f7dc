//go:build !linux

package inside

// LandlockVersion is 0, since only Linux has it.
func LandlockVersion() int { return 0 }
