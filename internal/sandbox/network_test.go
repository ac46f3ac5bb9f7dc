package sandbox_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/sandbox"
)

// TestMain lets a job run this program as a network client.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "probe" {
		os.Exit(m.Run())
	}
	var err error
	switch args := os.Args[3:]; os.Args[2] {
	case "dial":
		if _, err = net.DialTimeout(args[0], args[1], time.Minute); err == nil { //nolint:noctx,staticcheck // it exits next
			fmt.Println("connected")
		}
	case "serve":
		if _, err = net.Listen("tcp", args[0]); err == nil { //nolint:noctx // the same
			_, err = net.Dial("tcp", args[0]) //nolint:noctx // the same
			fmt.Println("served")
		}
	case "get":
		var reply *http.Response
		if reply, err = http.Get(args[0]); err == nil { //nolint:noctx,bodyclose // the same
			_, err = io.Copy(os.Stdout, reply.Body)
		}
	}
	if err != nil {
		fmt.Println(err)
	}
}

func probe(b *box) string {
	self, err := os.Executable()
	require.NoError(b, err)
	b.needs.Read = append(b.needs.Read, self)
	return self + " probe"
}

// server answers on loopback, and notes what it was asked for.
func server(t *testing.T) (port int, asked func() []string) {
	var mu sync.Mutex
	var targets []string
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		targets = append(targets, r.Method+" "+r.RequestURI)
		fmt.Fprintln(w, "answer")
	}))
	t.Cleanup(s.Close)
	return s.Listener.Addr().(*net.TCPAddr).Port, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return targets
	}
}

func TestFilesLeavesTheNetworkOpen(t *testing.T) {
	eachBackend(t, func(b *box) {
		port, _ := server(b.T)
		assert.Equal(b, "answer\n", b.run(fmt.Sprintf("%s get http://127.0.0.1:%d", probe(b), port)))
	})
}

func TestStrictReachesOnlyTheListedPorts(t *testing.T) {
	b := newBox(t, sandbox.Bubblewrap, sandbox.Strict)
	listed, _ := server(t)
	model, _ := server(t)
	other, atOther := server(t)
	b.Ports, b.needs.Hosts = []int{listed}, []string{fmt.Sprintf("http://localhost:%d/v1", model)}
	get := func(port int) string { return b.run(fmt.Sprintf("%s get http://localhost:%d", probe(b), port)) }

	assert.Equal(t, []string{"answer\n", "answer\n"}, []string{get(listed), get(model)})
	said := get(other)
	assert.Empty(t, atOther())
	assert.Equal(t, fmt.Sprintf("the sandbox refused this machine's port %d; `sandbox_ports: [%[1]d]` in pawl.yaml allows that", other),
		fmt.Sprint(b.Policy(b.needs).Explain(said, b.logs, b.Env)), said)
	assert.Equal(t, "served\n", b.run(fmt.Sprintf("%s serve 127.0.0.1:%d", probe(b), other)), "a port that is taken outside")
}

// The user's own proxy stands in for the network, so no name is ever looked up.
func TestStrictReachesOnlyTheListedHosts(t *testing.T) {
	b := newBox(t, sandbox.Bubblewrap, sandbox.Strict)
	port, asked := server(t)
	own := url.URL{Scheme: "http", Host: fmt.Sprint("127.0.0.1:", port)}
	b.Env, b.Hosts = append(b.Env, "HTTP_PROXY="+own.String(), "https_proxy="+own.String()), []string{"*.shop.test"}
	get := func(address string) string { return b.run(probe(b) + " get " + address) }

	assert.Equal(t, "answer\n", get("http://api.shop.test/a"))
	get("https://API.shop.test/b")
	assert.Contains(t, get("http://shop.test.other.test/c"), "sandbox_hosts")
	said := get("https://notshop.test/d")

	assert.Equal(t, []string{"GET http://api.shop.test/a", "CONNECT api.shop.test:443"},
		strings.Split(strings.ReplaceAll(strings.Join(asked(), "\n"), "API", "api"), "\n"))
	assert.Equal(t, &sandbox.Refusal{What: "the host notshop.test", Setting: "sandbox_hosts", Value: "notshop.test"},
		b.Policy(b.needs).Explain(said, b.logs, b.Env), said)
	assert.Nil(t, b.Policy(b.needs).Explain("--- FAIL: TestSum", b.logs, b.Env), "a refusal that the failure is not about")
}
