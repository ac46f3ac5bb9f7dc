// Package upgrade proves that this pawl opens what earlier releases left, and refuses what later ones will.
//
// Each release has two fixtures, which `make record VERSION=x.y.z` makes from real runs of the binary: a PAWL_HOME with
// a feature in mid-flight, in testdata, and the histories that the workflows' replay test reads. Once a release is out
// its fixtures never change. If they fail, change the code: workflows behind GetVersion, files by adding fields, or
// either by a migration.
package upgrade
