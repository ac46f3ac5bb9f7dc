package flow

import (
	"errors"
	"flag"
	"log"
	"testing"
)

// TestMain makes the properties quick and repeatable, unless flags ask for more.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "1000")); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
