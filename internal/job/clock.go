package job

import "time"

// tick is how often a supervisor looks at its limits.
const tick = 200 * time.Millisecond

// awakeClock measures the time that this process was able to run. It must be read about every tick: a much longer gap
// means sleep, SIGSTOP or a paused virtual machine, which no system clock leaves out everywhere.
type awakeClock struct {
	last  time.Time
	total time.Duration
}

// read returns the awake time since the first read.
func (c *awakeClock) read() time.Duration {
	now := time.Now()
	if !c.last.IsZero() {
		c.total += min(now.Sub(c.last), 2*tick)
	}
	c.last = now
	return c.total
}
