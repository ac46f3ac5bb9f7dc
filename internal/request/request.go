// Package request turns what a person asked for into a feature's spec, or into the reason that it cannot start. It
// changes nothing, so the pawl command and the workflow both run it and agree.
package request

import (
	"github.com/pawl/pawl/internal/config"
)

// Request is one `pawl run`, or the input of a workflow that another client started.
type Request struct {
	// Repo is any directory of the user's checkout.
	Repo string `json:"repo"`
	// Plans are paths, absolute or relative to Repo, or a ticket id. None means the named feature's own.
	Plans []string     `json:"plans,omitempty"`
	Name  string       `json:"name,omitempty"`
	Flags config.Flags `json:"flags,omitzero"`

	From         string `json:"from,omitempty"`
	Only         string `json:"only,omitempty"`
	SkipBlockers bool   `json:"skip_blockers,omitempty"`
	Fresh        bool   `json:"fresh,omitempty"`
	IncludeDirty bool   `json:"include_dirty,omitempty"`
}
