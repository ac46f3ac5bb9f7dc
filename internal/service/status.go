// Package service runs pawl's background process (Temporal, its Web UI and the worker) and lets commands reach it.
package service

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/home"
)

// Info describes the service. When it is not running, the other fields are empty.
type Info struct {
	Running bool `json:"running"`
	PID     int  `json:"pid"`
	// Address is Temporal's host and port.
	Address string `json:"address"`
	// UI is the Web UI's address, without a login; see UIURL.
	UI        string `json:"ui"`
	Namespace string `json:"namespace,omitempty"`
	// Host is this worker's id in the cluster.
	Host    string `json:"host,omitempty"`
	Version string `json:"version,omitempty"`
	// External is set when the service is a worker for an existing cluster.
	External bool `json:"external"`
	// HTTP is the base URL of /metrics and /healthz.
	HTTP string `json:"http,omitempty"`
	// KeyFile is the path of the file that holds this start's key.
	KeyFile string `json:"key_file,omitempty"`
	// Log is the path of the service's log.
	Log string `json:"log,omitempty"`
	// Silent says that it did not answer in time.
	Silent bool `json:"-"`
}

// record is what a ready service publishes. It outlives the service, until Stop removes it.
type record struct {
	Info
	Cluster cluster `json:"cluster"`
	Binary  binary  `json:"binary"`
}

// Status describes the service without starting it. One that was just killed is not running.
func Status(h home.Home) Info {
	r, _ := running(h)
	return r.Info
}

// Health asks the running service whether it can reach Temporal.
func Health(ctx context.Context, h home.Home) error {
	r, ok := running(h)
	if !ok {
		return errors.New("the service is not running; start it with `pawl service start`")
	}
	return r.ask(ctx, h, "/healthz", nil)
}

func (r record) ask(ctx context.Context, h home.Home, path string, body []byte) error {
	key, err := r.key(h)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 20*time.Second, errors.New("the service does not answer; `pawl service stop` ends it"))
	defer cancel()
	return send(ctx, r.HTTP+path, key, body)
}

func running(h home.Home) (record, bool) {
	pid, held := holder(h)
	if !held {
		return record{}, false
	}
	r, found, _ := disk.Load[record](recordPath(h))
	if !found || r.PID != pid {
		return record{}, false
	}
	// A killed process keeps its lock while the kernel tears it down, but it never answers. A busy one is only slow.
	// A refusal is an answer too, so the question needs no key.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	var answer *refusal
	if err := send(ctx, r.HTTP+"/ping", "", nil); err != nil && ctx.Err() == nil && !errors.As(err, &answer) {
		return record{}, false
	}
	r.Silent = ctx.Err() != nil
	return r, true
}

// refusal is an HTTP answer other than success.
type refusal struct{ text string }

func (r *refusal) Error() string { return r.text }

// direct uses no proxy and keeps no connection.
var direct = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// send makes a request, with the key unless it is "". One with a body is a POST.
func send(ctx context.Context, url, key string, body []byte) error {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := direct.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 4096)) // a part of the reason will do
		return &refusal{strings.TrimSpace(string(text))}
	}
	return nil
}

func recordPath(h home.Home) string { return filepath.Join(h.Service(), "record.json") }

func writePrivate(path string, data []byte) error {
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}
