//go:build !faults

// Package fault lets tests kill the service at named boundaries. Without the build tag "faults" it does nothing.
package fault

// Point marks a boundary between history, git, a job and the plan.
func Point(string) {}

// Restless reports whether workflows should continue as new at every chance.
func Restless() bool { return false }
