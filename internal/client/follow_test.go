package client

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pawl/pawl/workflows"
)

func TestOnlyWaitsForItsOwnTaskAlone(t *testing.T) {
	of := func(first, second workflows.TaskState) workflows.Status {
		return workflows.Status{Tasks: []workflows.TaskStatus{{ID: "A", State: first}, {ID: "B", State: second}}}
	}
	assert.True(t, runOver(of(workflows.TaskDone, workflows.TaskRunning), "A"))
	assert.False(t, runOver(of(workflows.TaskRunning, workflows.TaskRunning), "A"))
	assert.False(t, runOver(of(workflows.TaskDone, workflows.TaskPending), "A"), "its marks may still be written")
	assert.False(t, runOver(of(workflows.TaskDone, workflows.TaskRunning), ""))
}
