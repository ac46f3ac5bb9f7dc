// Package crash proves the crash contract on the real binary: whatever is killed, and whenever, no edit is lost, a
// task has one live agent and one commit, and no agent is paid for twice. It holds only tests.
package crash
