package service

import (
	"crypto/hmac"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/service/embedded"
)

const sessionLife = 7 * 24 * time.Hour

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
	w.Header().Set("Referrer-Policy", "same-origin")
	switch {
	case r.Host != embedded.Address(g.port) && r.Host != "localhost:"+strconv.Itoa(g.port):
		// A page can point its own name at 127.0.0.1.
		http.Error(w, "pawl answers only at http://"+embedded.Address(g.port), http.StatusForbidden)
	case foreign(r):
		http.Error(w, "pawl refuses requests from other web pages", http.StatusForbidden)
	case r.URL.Query().Has("login") && (g.redeem(r.URL.Query().Get("login")) || g.admits(r)):
		g.login(w, r)
	case g.admits(r):
		g.next.ServeHTTP(w, r)
	default:
		http.Error(w, "You are not logged in, or the link has expired. Run `pawl service ui` for a new link.",
			http.StatusUnauthorized)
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

func (g *guard) admits(r *http.Request) bool {
	if hmac.Equal([]byte(r.Header.Get("Authorization")), []byte("Bearer "+g.key)) {
		return true
	}
	cookie, err := r.Cookie(g.cookieName())
	return err == nil && valid(g.key, forSession, cookie.Value)
}

func (g *guard) redeem(ticket string) bool {
	if valid(g.key, forOnce, ticket) {
		_, used := g.spent.LoadOrStore(ticket, true)
		return !used
	}
	return valid(g.key, forLink, ticket)
}

// login sets the cookie, and sends the browser to the same page without the ticket.
func (g *guard) login(w http.ResponseWriter, r *http.Request) {
	expiry := time.Now().Add(sessionLife)
	http.SetCookie(w, &http.Cookie{
		Name: g.cookieName(), Value: issue(g.key, forSession, expiry),
		Path: "/", Expires: expiry, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Location", "/"+strings.TrimLeft(r.URL.EscapedPath(), "/"))
	w.WriteHeader(http.StatusSeeOther)
}

// cookieName has the port in it, so that two homes on one machine do not log each other out.
func (g *guard) cookieName() string { return "pawl_" + strconv.Itoa(g.port) }
