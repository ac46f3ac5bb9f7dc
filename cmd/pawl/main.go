// Command pawl runs a plan through coding agents, one checked commit per task.
package main

import (
	"os"

	"github.com/pawl/pawl/internal/cli"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/temporalserver"
)

func main() {
	// A supervisor handles its own signals, and a job waits for it to start.
	if len(os.Args) == 2 && os.Args[1] == "supervise" {
		os.Exit(job.Supervise())
	}
	os.Exit(cli.Main(temporalserver.Start))
}
