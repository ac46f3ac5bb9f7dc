package service

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheHTTPPortIsGuarded(t *testing.T) {
	h := newHome(t)
	base := mustEnsure(t, h).UI
	key, err := readKey(h)
	require.NoError(t, err)
	info, err := os.Stat(filepath.Join(h.Service(), "key"))
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode().Perm())

	newBrowser := func() *http.Client {
		jar, err := cookiejar.New(nil)
		require.NoError(t, err)
		return &http.Client{Jar: jar}
	}
	fetch := func(browser *http.Client, address string, want int, headers ...string) string {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		require.NoError(t, err)
		for i := 0; i < len(headers); i += 2 {
			request.Header.Set(headers[i], headers[i+1])
		}
		request.Host = request.Header.Get("Host")
		response, err := browser.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Equal(t, want, response.StatusCode, "%s %v", address, headers)
		return string(body)
	}

	browser := newBrowser()
	for _, path := range []string{
		"/", "/api/v1/namespaces", "/metrics", "/healthz", "/ping", "/?login=", "/?login=1.2.3",
		"/?login=" + issue(key, forLink, time.Now().Add(-time.Second)),
		"/?login=" + issue("another key", forLink, time.Now().Add(time.Hour)),
	} {
		fetch(browser, base+path, http.StatusUnauthorized)
		fetch(browser, base+path, http.StatusUnauthorized, "Authorization", "Bearer wrong")
	}
	metrics := fetch(browser, base+"/metrics", http.StatusOK, "Authorization", "Bearer "+key)
	require.Contains(t, metrics, "pawl_build_info")
	require.Contains(t, metrics, `operation="DescribeNamespace"`)

	link, err := UIURL(h, "repo/auth")
	require.NoError(t, err)
	require.NotContains(t, link, key)
	require.Equal(t, "page /namespaces/default/workflows/repo%2Fauth", fetch(browser, link, http.StatusOK))
	fetch(browser, base, http.StatusOK, "Origin", base, "Sec-Fetch-Site", "same-origin")
	fetch(browser, base, http.StatusOK, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document")
	fetch(browser, base, http.StatusForbidden, "Origin", "http://127.0.0.1:3000")
	fetch(browser, base, http.StatusForbidden, "Origin", "null")
	fetch(browser, base, http.StatusForbidden, "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "iframe")
	fetch(browser, base, http.StatusForbidden, "Host", "rebound.invalid", "Authorization", "Bearer "+key)
	site, err := url.Parse(base)
	require.NoError(t, err)
	require.NotContains(t, browser.Jar.Cookies(site)[0].Value, key)

	once, err := BrowserURL(h, "")
	require.NoError(t, err)
	fetch(newBrowser(), once, http.StatusOK)
	fetch(newBrowser(), once, http.StatusUnauthorized)
	fetch(browser, once, http.StatusOK)
}
