// Package steer proves on the real binary how teams share a repository and how people steer a run: reservations, the
// merge queue, gates, the roles, notes, notices and delivery. It holds only tests.
package steer
