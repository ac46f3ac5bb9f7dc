package service

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/home"
)

// The purposes of a ticket. One signed for one purpose is worthless for another.
const (
	forLink    = "link"
	forOnce    = "once"
	forSession = "session"
	forPath    = "path"
)

// Use is what a login link is for. Any link dies with the service.
type Use struct {
	purpose string
	life    time.Duration
}

var (
	// ToPrint is for a person to follow.
	ToPrint = Use{forLink, time.Hour}
	// ToOpen is for a browser's command line, which other users can read, so it works once.
	ToOpen = Use{forOnce, 2 * time.Minute}
)

// UIURL returns a link that logs in to the Temporal Web UI and shows the workflow, or the list of workflows if the id
// is empty. It starts the service if need be.
func UIURL(h home.Home, workflowID string, use Use) (string, error) {
	r, err := ensureStaying(context.Background(), h)
	switch {
	case err != nil:
		return "", err
	case r.UI == "":
		return "", errors.New("pawl does not know where this cluster's Web UI is; " +
			"set PAWL_TEMPORAL_UI to its URL and restart the service")
	case r.External:
		return r.UI + r.workflowPage(workflowID), nil
	}
	return r.link(h, r.workflowPage(workflowID), use)
}

// PageURL is UIURL for a path of pawl's own page.
func PageURL(h home.Home, path string, use Use) (string, error) {
	r, err := ensureStaying(context.Background(), h)
	if err != nil {
		return "", err
	}
	return r.link(h, pagePath+path, use)
}

func (r record) workflowPage(id string) string {
	return strings.TrimSuffix("/namespaces/"+url.PathEscape(r.Namespace)+"/workflows/"+url.PathEscape(id), "/")
}

func (r record) link(h home.Home, path string, use Use) (string, error) {
	key, err := r.key(h)
	if err != nil {
		return "", err
	}
	return r.HTTP + path + "?login=" + issue(key, use.purpose, time.Now().Add(use.life)), nil
}

// loginPath is where a browser that has logged in finds the pages. Browsers send a cookie to every port of its host,
// so only a path that other servers cannot guess keeps it from them. No link has it, and only a login leads there.
func loginPath(key string) string { return "/" + sign(key, forPath, "") }

// issue makes a ticket, "<expiry>.<nonce>.<signature>". Links and cookies carry tickets, never the key.
func issue(key, purpose string, expiry time.Time) string {
	claim := fmt.Sprintf("%d.%s", expiry.Unix(), rand.Text()[:8])
	return claim + "." + sign(key, purpose, claim)
}

func valid(key, purpose, ticket string) bool {
	parts := strings.Split(ticket, ".")
	if len(parts) != 3 {
		return false
	}
	expiry, err := strconv.ParseInt(parts[0], 10, 64)
	return err == nil && time.Now().Unix() < expiry &&
		hmac.Equal([]byte(parts[2]), []byte(sign(key, purpose, parts[0]+"."+parts[1])))
}

func sign(key, purpose, claim string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(purpose + " " + claim))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}
