package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/service/embedded"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/version"
)

// Embed starts the embedded Temporal server. temporalserver.Start is one.
type Embed func(ctx context.Context, o embedded.Options) (embedded.Server, error)

// engine is the work that the service does once it has a Temporal.
type engine struct {
	searchAttributes []string
	// start starts the workers. They call d.fail if they cannot go on.
	start func(ctx context.Context, d *daemon) (stop func(), err error)
	page  func(Inside) http.Handler
}

// daemon is one life of the service.
type daemon struct {
	home    home.Home
	host    string
	key     string
	log     *slog.Logger
	metrics metrics
	client  client.Client
	// indexed is set when the search attributes are registered.
	indexed bool
	fail    func(error)
	// end ends it well.
	end      func()
	use      use
	external bool
	// ownEnv returns the environment of a feature's latest run. The engine sets it.
	ownEnv func(store.Folder) []string
	shells shells
}

// fault is a cause that ends the service against its will.
type fault struct{ error }

// Run is the service, in the foreground. It returns when ctx ends, on SIGINT, SIGTERM or SIGHUP, or when the home is
// deleted. The process must then exit: only that frees the lock and the HTTP port. Jobs go on.
func Run(ctx context.Context, h home.Home, embed Embed, views Views) error {
	return run(ctx, h, embed, pawlEngine(views))
}

func run(ctx context.Context, h home.Home, embed Embed, e engine) error {
	ctx, release := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer release()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	asked, err := readCluster(os.Environ())
	if err != nil {
		return err
	}
	intact, err := own(h)
	if err != nil {
		return err
	}
	boundMemory()
	d := &daemon{home: h, key: newKey(), metrics: newMetrics(), fail: func(err error) { cancel(fault{err}) },
		end: func() { cancel(nil) }, external: asked.external()}
	d.host, err = h.HostID()
	if err != nil {
		return err
	}
	d.log = openLog(h, append(secret.Values(os.Environ()), d.key))
	d.log.Info("starting", "pid", os.Getpid(), "version", version.String(), "temporal", asked.String())
	go func() {
		for pause(ctx, 500*time.Millisecond) == nil {
			if !intact() {
				d.fail(fmt.Errorf("%s was deleted", h.Dir))
			}
		}
	}()

	err = d.serve(ctx, asked, embed, e)
	var broke fault
	if errors.As(context.Cause(ctx), &broke) {
		err = broke.error
	} else if ctx.Err() != nil {
		err = nil // asked to stop, perhaps while starting
	}
	if err != nil {
		d.log.Error("stopped", "error", err)
	} else {
		d.log.Info("stopped")
	}
	return err
}

// serve brings everything up in order, waits for ctx to end, and takes it down in reverse.
func (d *daemon) serve(ctx context.Context, asked cluster, embed Embed, e engine) error {
	idle, err := idleLimit()
	if err != nil {
		return err
	}
	listener, at, err := openPorts(d.home)
	if err != nil {
		return err
	}
	r := d.describe(asked, at)
	ui := http.NotFoundHandler()
	if !r.External {
		server, err := embed(ctx, embedded.Options{
			Dir: d.home.Temporal(), Port: at.Temporal, Key: d.key, UIPath: loginPath(d.key),
			SearchAttributes: e.searchAttributes, Log: d.log, Guest: func() { d.use.note(true) }, Fail: d.fail,
		})
		if err != nil {
			return err
		}
		defer func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 300*time.Millisecond)
			defer cancel()
			server.Stop(ctx)
		}()
		ui = server.UI
	}
	if err := d.connect(ctx, r, e.searchAttributes); err != nil {
		return err
	}
	defer d.client.Close()
	stop, err := e.start(ctx, d)
	if err != nil {
		return err
	}
	defer stop()

	if err := writePrivate(r.KeyFile, []byte(d.key+"\n")); err != nil {
		return err
	}
	// It is never closed: whoever took the port would be sent a key that a stopping Temporal still takes.
	web := &http.Server{
		Handler:           d.until(ctx, &guard{key: d.key, port: at.HTTP, next: d.routes(ui, d.newPage(r, e.page))}),
		ReadHeaderTimeout: 10 * time.Second,
		ErrorLog:          slog.NewLogLogger(d.log.Handler(), slog.LevelWarn),
	}
	go func() { d.fail(web.Serve(listener)) }()
	if err := disk.Save(recordPath(d.home), r); err != nil {
		d.fail(err) // so that the HTTP port hangs up first
		return err
	}
	d.log.Info("ready", "address", r.Address, "http", r.HTTP, "host", r.Host)
	if idle > 0 && !r.External && os.Getenv(onDemandVariable) != "" {
		go d.endWhenIdle(ctx, idle, d.end)
	}
	<-ctx.Done()
	return nil
}

// until hangs up once ctx has ended, so that commands wait for the next service rather than use one that is stopping.
func (d *daemon) until(ctx context.Context, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if d.use.note(false); ctx.Err() != nil {
			panic(http.ErrAbortHandler)
		}
		next.ServeHTTP(w, r)
	})
}

func (d *daemon) describe(asked cluster, at ports) record {
	info := Info{
		Running: true, PID: os.Getpid(), Host: d.host, Version: version.String(), Log: logPath(d.home),
		HTTP: "http://" + embedded.Address(at.HTTP), KeyFile: keyPath(d.home, at.KeyName),
	}
	if asked.external() {
		info.External, info.Address, info.Namespace, info.UI = true, asked.Address, asked.Namespace, asked.UI
	} else {
		info.Address, info.Namespace, info.UI = embedded.Address(at.Temporal), embedded.Namespace, info.HTTP
	}
	return record{Info: info, Cluster: asked, Binary: thisBinary()}
}

func (d *daemon) connect(ctx context.Context, r record, searchAttributes []string) error {
	target := r.Cluster
	if !r.External {
		target = r.embedded(d.key)
	}
	var err error
	d.client, err = dial(ctx, target, client.Options{
		Identity: identity(d.host), Logger: sdklog.NewStructuredLogger(d.log), MetricsHandler: d.metrics,
	})
	if err != nil {
		return unreachable(target, err)
	}
	if err := checkNamespace(ctx, d.client, target); err != nil {
		d.client.Close()
		return err
	}
	err = index(ctx, d.client, target.Namespace, searchAttributes)
	d.indexed = err == nil
	if !d.indexed {
		d.log.Warn("running without search attributes; an administrator can add them, as keywords",
			"attributes", searchAttributes, "error", err)
	}
	return nil
}

func (d *daemon) routes(ui, page http.Handler) http.Handler {
	report := promhttp.HandlerFor(d.metrics.registry, promhttp.HandlerOpts{})
	// Not a ServeMux: it would tidy the paths of workflow ids that hold slashes.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.use.note(true)
		switch r.URL.Path {
		case "/ping", "/stay":
		case "/healthz":
			d.health(w, r)
		case "/metrics":
			report.ServeHTTP(w, r)
		case "/shell":
			d.shells.ServeHTTP(w, r)
		default:
			if strings.HasPrefix(r.URL.Path, pagePath+"/") {
				page.ServeHTTP(w, r)
			} else {
				ui.ServeHTTP(w, r)
			}
		}
	})
}

func (d *daemon) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
	defer cancel()
	if _, err := d.client.CheckHealth(ctx, nil); err != nil {
		http.Error(w, "the service cannot reach Temporal: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// boundMemory trades a larger heap for fewer collections, up to a soft limit. Go's own variables win.
func boundMemory() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(220 << 20)
	}
}
