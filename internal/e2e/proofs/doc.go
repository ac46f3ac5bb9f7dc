// Package proofs tests proof with real runners: each one that this machine has, on a small project, and any project's own history.
package proofs
