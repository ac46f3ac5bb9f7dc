package temporalserver

import (
	"crypto/sha256"
	"encoding/base64"
	"io/fs"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"
	"github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
	"google.golang.org/grpc/metadata"

	"github.com/pawl/pawl/internal/service/embedded"
)

// newUI returns the Web UI as a handler that calls the frontend with the key. It is built at the first request.
func newUI(address, key, path string) http.Handler {
	build := sync.OnceValues(func() (http.Handler, error) { return uiRoutes(address, path) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		routes, err := build()
		if err != nil {
			http.Error(w, "cannot load the Web UI: "+err.Error(), http.StatusInternalServerError)
			return
		}
		// Most routes forward the header; the raw history's forwards the context.
		r = r.Clone(metadata.AppendToOutgoingContext(r.Context(), "authorization", "Bearer "+key))
		r.Header.Set("Authorization", "Bearer "+key)
		routes.ServeHTTP(w, r)
	})
}

// uiRoutes mounts ui-server's routes without its server, which would open a port that nothing guards.
func uiRoutes(address, path string) (http.Handler, error) {
	settings, err := config.NewConfigProviderWithRefresh(&config.Config{
		TemporalGRPCAddress:  address,
		EnableUI:             true,
		DefaultNamespace:     embedded.Namespace,
		DisableNewsFetch:     true, // it would send the cluster's id to the vendor
		BatchActionsDisabled: true, // they need the system worker
	})
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err != nil {
		return nil, err
	}
	assets, err = fs.Sub(assets, "local")
	if err != nil {
		return nil, err
	}
	routes := echo.New()
	if err := route.SetAPIRoutes(routes, settings, nil); err != nil {
		return nil, err
	}
	route.SetRenderRoute(routes, "/")
	return routes, route.SetUIRoutes(routes, "", movedAssets{assets, path}, settings)
}

// movedAssets has a start page that works under a path. ui-server's own way drops the page's content security policy.
type movedAssets struct {
	fs.FS
	path string
}

var inlineScript = regexp.MustCompile(`(?s)<script>(.*?)</script>`)

func (m movedAssets) ReadFile(name string) ([]byte, error) {
	data, err := fs.ReadFile(m.FS, name)
	if err != nil || name != "index.html" {
		return data, err
	}
	move := strings.NewReplacer(`base: ""`, `base: "`+m.path+`"`, `"/_app/`, `"`+m.path+`/_app/`).Replace
	page := strings.Replace(move(string(data)), "</head>", `<link rel="icon" href="`+m.path+`/favicon.ico"></head>`, 1)
	// The policy names each script by its hash.
	for _, script := range inlineScript.FindAllStringSubmatch(string(data), -1) {
		page = strings.ReplaceAll(page, scriptHash(script[1]), scriptHash(move(script[1])))
	}
	return []byte(page), nil
}

func scriptHash(script string) string {
	sum := sha256.Sum256([]byte(script))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
