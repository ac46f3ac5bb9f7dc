package agent

import (
	"bufio"
	"io"
	"os"

	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/job"
)

// SessionOf returns the id that a CLI gave its session in the first events of a job, or "".
func SessionOf(dir string) string {
	file, err := os.Open(job.Stdout(dir))
	if err != nil {
		return ""
	}
	defer file.Close()
	lines := bufio.NewScanner(io.LimitReader(file, maxSessionLine))
	lines.Buffer(nil, maxSessionLine)
	for lines.Scan() {
		event := gjson.ParseBytes(lines.Bytes())
		keys := []string{"session_id", "thread_id", "sessionID"}
		if event.Get("type").Str == "session" {
			keys = []string{"id"}
		}
		for _, key := range keys {
			if id := event.Get(key).Str; id != "" {
				return oneLine(id, maxName)
			}
		}
	}
	return ""
}
