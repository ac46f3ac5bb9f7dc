// Package client is what a front end may ask of a feature: to find, start, steer, follow and describe it. It prints
// nothing, and its callers need no Temporal.
package client

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	sdk "go.temporal.io/sdk/client"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/service"
)

// Service is how a Client reaches the background service.
type Service struct {
	// Connect starts the service if need be, and Status describes it without.
	Connect func(context.Context, home.Home) (sdk.Client, service.Info, error)
	Status  func(home.Home) service.Info
}

// Local is the service of the Client's own PAWL_HOME.
var Local = Service{Connect: service.Connect, Status: service.Status}

// Client acts on the features of one PAWL_HOME. It connects at first use, and again when the service dies.
type Client struct {
	home home.Home
	// env is the caller's environment, which agents and checks get.
	env     []string
	service Service
	// statuses is set in a Client that lives long and asks often.
	statuses *statusCache

	mu      sync.Mutex
	current *connection
	// full and silent count the pings in a row that found the disk full, and that the service did not answer.
	full, silent atomic.Int32
}

// New returns a Client. It does not start the service.
func New(h home.Home, env []string, s Service) *Client { return &Client{home: h, env: env, service: s} }

// Close ends the connection, if there is one.
func (c *Client) Close() {
	// A command that was interrupted does not wait for a start that is under way.
	locked := c.mu.TryLock()
	if !locked {
		return
	}
	defer c.mu.Unlock()
	if c.current != nil {
		c.current.end()
		c.current.temporal.Close()
	}
}

// sendEnv stores the flags and any new environment for a request. Call answered with that request's outcome.
func (c *Client) sendEnv(flags config.Flags, env []string) (id string, answered func(error), err error) {
	id, err = request.Send(c.home, request.Payload{Flags: flags, Env: env})
	return id, func(err error) {
		if err == nil || failureType(err) != "" || errors.Is(err, errEnded) { // else the request may still be on its way
			request.Withdraw(c.home, id)
		}
	}, err
}
