// Package embedded is what the service and the embedded server know of each other.
// Neither imports the other, so only binaries that start the server pay for linking it.
package embedded

import (
	"context"
	"log/slog"
	"net/http"
)

// Namespace is the embedded server's only namespace.
const Namespace = "default"

// Options say how to start the server.
type Options struct {
	// Guest is called for each call from a client that is not pawl itself, and Fail when the server cannot go on.
	Guest func()
	Fail  func(error)
	// Dir is the data folder. The server creates and locks it.
	Dir string
	// Port is a free loopback port for clients.
	Port int
	// Key is the API key that every call must carry.
	Key string
	// UIPath is the path, such as /a, under which browsers find the Web UI. Requests reach Server.UI without it.
	UIPath string
	// SearchAttributes are the keyword attributes of a new namespace.
	SearchAttributes []string
	Log              *slog.Logger
}

// Server is a running server.
type Server struct {
	// UI serves the Web UI with the key's authority. It has no port of its own; whoever serves it must guard it.
	UI http.Handler
	// Stop shuts the server down, or gives up when ctx ends. Giving up loses nothing: every write is already on disk.
	Stop func(ctx context.Context)
}

// OwnAgent starts the user agent of pawl's own clients.
const OwnAgent = "pawl-own"
