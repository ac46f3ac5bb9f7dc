package service

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// browser keeps cookies and follows redirects.
type browser struct {
	t *testing.T
	http.Client
}

type page struct {
	url    *url.URL
	header http.Header
	text   string
}

func newBrowser(t *testing.T) *browser {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	return &browser{t, http.Client{Jar: jar, Transport: direct.Transport}}
}

func (b *browser) fetch(address string, want int, headers ...string) page {
	b.t.Helper()
	request, err := http.NewRequestWithContext(b.t.Context(), http.MethodGet, address, nil)
	require.NoError(b.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := b.Do(request)
	require.NoError(b.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(b.t, err)
	require.Equal(b.t, want, response.StatusCode, "%s %v", address, headers)
	return page{response.Request.URL, response.Header, string(body)}
}

func TestTheHTTPPortIsGuarded(t *testing.T) {
	h := newHome(t)
	service := mustEnsure(t, h)
	base, key := service.UI, currentKey(t, h)
	info, err := os.Stat(service.KeyFile)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode().Perm())

	tab := newBrowser(t)
	for _, path := range []string{
		"/", "/api/v1/namespaces", "/metrics", "/healthz", "/ping", "/?login=", "/?login=1.2.3", loginPath(key) + "/",
		"/?login=" + issue(key, forLink, time.Now().Add(-time.Second)),
		"/?login=" + issue("another key", forLink, time.Now().Add(time.Hour)),
	} {
		require.Equal(t, base+path, tab.fetch(base+path, http.StatusUnauthorized).url.String(), "a stranger is led on")
		tab.fetch(base+path, http.StatusUnauthorized, "Authorization", "Bearer wrong")
	}
	metrics := tab.fetch(base+"/metrics", http.StatusOK, "Authorization", "Bearer "+key).text
	require.Contains(t, metrics, "pawl_build_info")
	require.Contains(t, metrics, `operation="DescribeNamespace"`)

	link, err := UIURL(h, "repo/auth", ToPrint)
	require.NoError(t, err)
	require.NotContains(t, link, key)
	shown := tab.fetch(link, http.StatusOK)
	require.Equal(t, "page /namespaces/default/workflows/repo%2Fauth", shown.text)
	inside := shown.url.String()
	tab.fetch(inside, http.StatusOK, "Origin", base, "Sec-Fetch-Site", "same-origin")
	tab.fetch(inside, http.StatusOK, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document")
	tab.fetch(inside, http.StatusForbidden, "Origin", "http://127.0.0.1:3000")
	tab.fetch(inside, http.StatusForbidden, "Origin", "null")
	tab.fetch(inside, http.StatusForbidden, "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "iframe")
	tab.fetch(inside, http.StatusForbidden, "Host", "rebound.invalid", "Authorization", "Bearer "+key)
	require.NotContains(t, tab.Jar.Cookies(shown.url)[0].Value, key)

	once, err := UIURL(h, "", ToOpen)
	require.NoError(t, err)
	newBrowser(t).fetch(once, http.StatusOK)
	newBrowser(t).fetch(once, http.StatusUnauthorized)
}

func TestAnotherLocalServerIsSentNoLogin(t *testing.T) {
	h := newHome(t)
	base, tab := mustEnsure(t, h).UI, newBrowser(t)
	link, err := UIURL(h, "", ToOpen)
	require.NoError(t, err)
	require.NotContains(t, link, loginPath(currentKey(t, h)), "other users can read a browser's command line")
	require.Equal(t, "same-origin", tab.fetch(link, http.StatusOK).header.Get("Referrer-Policy"))

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Header.Get("Cookie"))
	}))
	defer other.Close()
	for _, path := range []string{"/", strings.TrimPrefix(link, base)} {
		require.Empty(t, tab.fetch(other.URL+path, http.StatusOK).text)
	}
}

func TestAHugeRequestIsRefusedUnread(t *testing.T) {
	request := httptest.NewRequest(http.MethodPost, "http://127.0.0.1:1/", nil)
	request.ContentLength = 9 << 20
	response := httptest.NewRecorder()
	(&guard{key: newKey(), port: 1}).ServeHTTP(response, request)
	require.Equal(t, http.StatusRequestEntityTooLarge, response.Code)
	require.Contains(t, response.Body.String(), "limit of 8 MB")
}
