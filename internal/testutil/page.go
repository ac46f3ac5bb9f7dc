package testutil

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"

	"github.com/stretchr/testify/require"
)

// Page is pawl's own page, logged in, without a browser.
type Page struct {
	fixture *Fixture
	client  *http.Client
	// Home is the address that the link led to.
	Home string
}

// Web follows the link of `pawl web`.
func (r *Fixture) Web(args ...string) *Page {
	r.T.Helper()
	jar, err := cookiejar.New(nil)
	require.NoError(r.T, err)
	p := &Page{fixture: r, client: &http.Client{Jar: jar, Timeout: Patience, Transport: &http.Transport{}}}
	response, err := p.client.Get(strings.TrimSpace(r.Pawl(0, append([]string{"web"}, args...)...).Stdout))
	require.NoError(r.T, err)
	defer response.Body.Close()
	require.Equal(r.T, http.StatusOK, response.StatusCode)
	p.Home = response.Request.URL.String()
	return p
}

// Do makes a request to a path after Home. Headers are names and values in turn.
func (p *Page) Do(method, path, body string, headers ...string) (status int, text string, header http.Header) {
	t := p.fixture.T
	t.Helper()
	request, err := http.NewRequest(method, p.Home+path, strings.NewReader(body))
	require.NoError(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := p.client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(data), response.Header
}

// View returns the markup of a view, without the page's own style and script.
func (p *Page) View(path string) string {
	p.fixture.T.Helper()
	status, text, _ := p.Do(http.MethodGet, path, "")
	_, text, _ = strings.Cut(text, `<main tabindex="-1">`)
	text, _, _ = strings.Cut(text, "</main>")
	require.Equal(p.fixture.T, http.StatusOK, status, text)
	return text
}

// Decide sends a decision as JSON, which must get this status, and returns the reply.
func (p *Page) Decide(status int, decision string) string {
	p.fixture.T.Helper()
	got, text, _ := p.Do(http.MethodPost, "", decision, "Content-Type", "application/json")
	require.Equal(p.fixture.T, status, got, text)
	return text
}

// Follow opens a view's stream. Each call of next waits for its next markup, which is "" once the stream has ended.
func (p *Page) Follow(path string) (next func() string) {
	t := p.fixture.T
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, p.Home+path, nil)
	require.NoError(t, err)
	request.Header.Set("Accept", "text/event-stream")
	response, err := p.client.Do(request) //nolint:bodyclose // at the test's end
	require.NoError(t, err)
	t.Cleanup(func() { response.Body.Close() })
	lines := bufio.NewReader(response.Body)
	return func() string {
		for {
			line, err := lines.ReadString('\n')
			var drawing struct{ HTML string }
			if err != nil || json.Unmarshal([]byte(strings.TrimPrefix(line, "data: ")), &drawing) == nil {
				return drawing.HTML
			}
		}
	}
}
