package sandbox

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/pawl/pawl/internal/environ"
)

// refusedFile, in a job's folder, lists the hosts that its proxy has refused.
const refusedFile = "refused-hosts"

// mostRefused bounds that list.
const mostRefused = 100

// proxy is a strict job's only way out. It runs in the job's supervisor, so it lasts exactly as long as the job.
type proxy struct {
	policy *Policy
	dir    string
	// upstream returns the user's own proxy for an address, if they have one.
	upstream func(*url.URL) (*url.URL, error)
	plain    *httputil.ReverseProxy
	// life ends with the job.
	life context.Context

	mu      sync.Mutex
	refused map[string]bool
}

func newProxy(life context.Context, policy *Policy, env []string, dir string) *proxy {
	either := func(upper, lower string) string {
		if value := environ.Get(env, upper); value != "" {
			return value
		}
		return environ.Get(env, lower)
	}
	users := httpproxy.Config{HTTPProxy: either("HTTP_PROXY", "http_proxy"), HTTPSProxy: either("HTTPS_PROXY", "https_proxy"),
		NoProxy: either("NO_PROXY", "no_proxy")}
	p := &proxy{policy: policy, dir: dir, upstream: users.ProxyFunc(), life: life, refused: map[string]bool{}}
	p.plain = &httputil.ReverseProxy{
		// A server that has many names must not be asked for another than the one that was allowed.
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.Host = r.In.URL.Host },
		FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true,
			Proxy: func(r *http.Request) (*url.URL, error) { return p.upstream(r.URL) }},
	}
	return p
}

// serve takes a job's connections: as a proxy, or with a port, for that port of this machine.
func (p *proxy) serve(listener net.Listener, port int) {
	defer context.AfterFunc(p.life, func() { _ = listener.Close() })()
	if port == 0 {
		server := http.Server{Handler: p, ReadHeaderTimeout: time.Minute, ErrorLog: p.plain.ErrorLog,
			BaseContext: func(net.Listener) context.Context { return p.life }}
		_ = server.Serve(listener)
		return
	}
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			if outside, err := p.dial(net.JoinHostPort("localhost", strconv.Itoa(port))); err == nil {
				p.join(conn, conn, outside)
			}
		}()
	}
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	host := r.URL.Hostname()
	if !p.policy.reaches(host, portOf(r.URL)) {
		p.note(host)
		http.Error(w, fmt.Sprintf("pawl's sandbox refuses the host %s; sandbox_hosts in pawl.yaml allows it", host), http.StatusForbidden)
		return
	}
	if r.Method != http.MethodConnect {
		p.plain.ServeHTTP(w, r)
		return
	}
	outside, err := p.tunnel(r.URL.Host)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = outside.Close()
		return
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n") // the copy meets the same error
	p.join(conn, buffered, outside)
}

func (p *proxy) note(host string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refused[host] || len(p.refused) >= mostRefused || p.dir == "" || len(host) > 255 {
		return
	}
	p.refused[host] = true
	if file, err := os.OpenFile(filepath.Join(p.dir, refusedFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		fmt.Fprintln(file, host)
		_ = file.Close()
	}
}

func (p *proxy) dial(address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: 30 * time.Second}).DialContext(p.life, "tcp", address)
}

// tunnel connects to an address, through the user's own proxy if they have one.
func (p *proxy) tunnel(address string) (net.Conn, error) {
	through, err := p.upstream(&url.URL{Scheme: "https", Host: address})
	if err != nil {
		return nil, err
	}
	if through == nil {
		return p.dial(address)
	}
	conn, err := p.dial(net.JoinHostPort(through.Hostname(), portOf(through)))
	if err != nil {
		return nil, err
	}
	if through.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: through.Hostname()})
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if password, _ := through.User.Password(); through.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(through.User.Username()+":"+password)))
	}
	_ = request.Write(conn) // reading the reply meets the same error
	// The client speaks first in a tunnel, so the reader takes nothing beyond the reply.
	reply, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // the body is the tunnel
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("your proxy answered %s", reply.Status)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// join copies both ways until both sides have ended, or the job has.
func (p *proxy) join(job net.Conn, fromJob io.Reader, outside net.Conn) {
	defer outside.Close()
	defer context.AfterFunc(p.life, func() { _, _ = job.Close(), outside.Close() })()
	pass := func(to net.Conn, from io.Reader) {
		_, _ = io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	}
	var both sync.WaitGroup
	both.Go(func() { pass(outside, fromJob) })
	pass(job, outside)
	both.Wait()
}
