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

// UIURL returns a link for a person to follow. It logs in to the Web UI and shows the workflow, or the list of
// workflows if the id is empty. It works for an hour, or until the service stops.
// It starts the service if need be.
func UIURL(h home.Home, workflowID string) (string, error) {
	return loginURL(h, workflowID, forLink, time.Hour)
}

// BrowserURL is UIURL for a browser's command line, which other users can read: the link works once.
func BrowserURL(h home.Home, workflowID string) (string, error) {
	return loginURL(h, workflowID, forOnce, 2*time.Minute)
}

func loginURL(h home.Home, workflowID, purpose string, life time.Duration) (string, error) {
	r, err := ensureStaying(context.Background(), h)
	if err != nil {
		return "", err
	}
	page := "/namespaces/" + url.PathEscape(r.Namespace) + "/workflows"
	if workflowID != "" {
		page += "/" + url.PathEscape(workflowID)
	}
	if r.UI == "" {
		return "", errors.New("pawl does not know where this cluster's Web UI is; " +
			"set PAWL_TEMPORAL_UI to its URL and restart the service")
	}
	if r.External {
		return r.UI + page, nil
	}
	key, err := r.key(h)
	if err != nil {
		return "", err
	}
	return r.UI + page + "?login=" + issue(key, purpose, time.Now().Add(life)), nil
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
