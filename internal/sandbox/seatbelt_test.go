package sandbox

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pawl/pawl/internal/sandbox/inside"
)

func TestTheSeatbeltProfileHasItsRulesInOrderAndNoPathAsCode(t *testing.T) {
	p := Policy{Strict: true, Rules: inside.Rules{{Path: "/state", Access: inside.Hidden}, {Path: `/state/a") (allow default`, Access: inside.Write}}}

	args := p.seatbeltArgs([]int{5432})

	assert.Equal(t, []string{"-DP0=/state", `-DP1=/state/a") (allow default`, "-p"}, args[:3])
	own := strings.TrimPrefix(args[3], seatbeltBase)
	assert.Regexp(t, `(?s)^\(allow network-outbound \(remote ip "localhost:5432"\)\)\n\(deny file-read-data .*"P0".*\n\(allow file-read\* file-write\* .*"P1"`, own)
	assert.NotContains(t, own, "*:*")
	assert.Equal(t, strings.Count(args[3], "("), strings.Count(args[3], ")"))
}
