// Package scripts tests the pawl binary from outside, with the terminal sessions in testdata.
//
// Each script has a PAWL_HOME and so a service of its own, and plays several cases, each in its own repository.
// Besides testscript's commands it has:
//
//	repo NAME [FROM]   make the folder NAME (a copy of FROM) a repository with one commit, and enter it
//	enter NAME         enter the folder NAME as it is
//	agent SCRIPT       set what the agent does from its next launch on; see testdata/agent.sh for its verbs
//	pawl, git, sh      run that program; sh takes one script
//	exits N COMMAND    run a program that must exit with N
//	until SCRIPT       wait for a shell condition
//	commit MESSAGE     commit all that is in the checkout
//	tasks ID=STATE...  the latest feature's tasks are these
//	landed NAME ID...  the tasks on pawl/NAME are these, oldest first
//	launched ID...     the agent was launched for these, in this order
//	prompt ID N        print the prompt of a task's nth iteration
//
// To play one and see all its output:
//
//	go test ./internal/e2e/scripts -v -run Scripts/undo -keep-going
package scripts
