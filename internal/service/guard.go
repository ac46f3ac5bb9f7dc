package service

import (
	"crypto/hmac"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/service/embedded"
)

const (
	sessionLife      = 7 * 24 * time.Hour
	maxBodyMegabytes = 8
	cookieName       = "pawl"
)

// guard stands before everything that the service serves over HTTP.
// It lets in the key as a bearer token, and a browser that has followed a login link.
type guard struct {
	key  string
	port int
	next http.Handler
	// spent holds the one-time tickets that have been used.
	spent sync.Map
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Frame-Options", "SAMEORIGIN")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	// No other port may learn the login path.
	w.Header().Set("Referrer-Policy", "same-origin")
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyMegabytes<<20) // for one that gives no length
	switch {
	case r.Host != embedded.Address(g.port) && r.Host != "localhost:"+strconv.Itoa(g.port):
		// A page can point its own name at 127.0.0.1.
		http.Error(w, "pawl answers only at http://"+embedded.Address(g.port), http.StatusForbidden)
	case foreign(r):
		http.Error(w, "pawl refuses requests from other web pages", http.StatusForbidden)
	case r.ContentLength > maxBodyMegabytes<<20:
		http.Error(w, fmt.Sprintf("the request is over the limit of %d MB", maxBodyMegabytes),
			http.StatusRequestEntityTooLarge)
	case g.redeem(r.URL.Query().Get("login")):
		g.login(w, r)
	case g.loggedIn(r):
		http.StripPrefix(loginPath(g.key), g.next).ServeHTTP(w, r)
	case hmac.Equal([]byte(r.Header.Get("Authorization")), []byte("Bearer "+g.key)):
		g.next.ServeHTTP(w, r)
	default:
		http.Error(w, "You are not logged in, the link has expired, or the service has restarted. "+
			"Run `pawl web` for a new link, or `pawl service ui` for one to the Temporal Web UI.", http.StatusUnauthorized)
	}
}

// foreign reports whether another origin made the request, other than by a link that the person followed.
// Cookies ignore ports, so a page on another loopback port would send ours.
func foreign(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host {
		return true
	}
	switch r.Header.Get("Sec-Fetch-Site") {
	case "", "none", "same-origin":
		return false
	}
	return r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document"
}

func (g *guard) loggedIn(r *http.Request) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	return hmac.Equal([]byte("/"+first), []byte(loginPath(g.key))) &&
		slices.ContainsFunc(r.CookiesNamed(cookieName), func(c *http.Cookie) bool {
			return valid(g.key, forSession, c.Value)
		})
}

func (g *guard) redeem(ticket string) bool {
	if valid(g.key, forOnce, ticket) {
		_, used := g.spent.LoadOrStore(ticket, true)
		return !used
	}
	return valid(g.key, forLink, ticket)
}

// login sets the cookie, and sends the browser to the same page under the login path, without the ticket.
func (g *guard) login(w http.ResponseWriter, r *http.Request) {
	expiry := time.Now().Add(sessionLife)
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: issue(g.key, forSession, expiry),
		Path: loginPath(g.key), Expires: expiry, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Location", loginPath(g.key)+"/"+strings.TrimLeft(r.URL.EscapedPath(), "/"))
	w.WriteHeader(http.StatusSeeOther)
}
