package sandbox

import (
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/environ"
)

var publicRegistries = strings.Fields(`proxy.golang.org sum.golang.org registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com jsr.io
	npm.jsr.io pypi.org files.pythonhosted.org index.crates.io static.crates.io crates.io repo.maven.apache.org repo1.maven.org
	plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org rubygems.org index.rubygems.org repo.hex.pm builds.hex.pm
	api.nuget.org repo.packagist.org pub.dev conda.anaconda.org`)

var registryVariables = strings.Fields(`GOPROXY GOSUMDB npm_config_registry NPM_CONFIG_REGISTRY YARN_REGISTRY YARN_NPM_REGISTRY_SERVER
	PIP_INDEX_URL PIP_EXTRA_INDEX_URL UV_INDEX_URL UV_DEFAULT_INDEX UV_INDEX UV_EXTRA_INDEX_URL HEX_MIRROR`)

var (
	anyURL       = regexp.MustCompile(`https?://[^\s"',|<>]+`)
	registryLine = regexp.MustCompile(`(?im)^[^#;\n]*(registry|index)[^\n]*`)
)

// registries returns the package registries: the public ones, and those that the user's settings name.
func registries(env []string, checkout string) []string {
	env = withGoFolders(env)
	var text strings.Builder
	for _, name := range registryVariables {
		text.WriteString(environ.Get(env, name) + "\n")
	}
	files := []string{npmrc(env), filepath.Join(checkout, ".npmrc"), filepath.Join(checkout, ".yarnrc.yml"), "/etc/pip.conf"}
	for _, name := range []string{".yarnrc.yml", ".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml", ".cargo/config.toml"} {
		files = append(files, inHome(env, name)...)
	}
	for _, file := range files {
		settings, _ := os.ReadFile(file)
		text.WriteString(strings.Join(registryLine.FindAllString(string(settings), -1), "\n") + "\n")
	}
	return append(URLs(text.String()), publicRegistries...)
}

// URLs returns those in a text.
func URLs(text string) []string { return anyURL.FindAllString(text, -1) }

// destinations sorts host names and URLs into other machines, and ports of this one.
func destinations(given []string) (hosts []string, ports []int) {
	for _, entry := range given {
		if !strings.Contains(entry, "://") {
			hosts = append(hosts, strings.ToLower(entry))
			continue
		}
		u, err := url.Parse(entry)
		if err != nil {
			continue
		}
		if !isLocal(u.Hostname()) {
			hosts = append(hosts, strings.ToLower(u.Hostname()))
		} else if port, err := strconv.Atoi(portOf(u)); err == nil {
			ports = append(ports, port)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts))), ports
}

func portOf(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Port()
	case u.Scheme == "https":
		return "443"
	}
	return "80"
}

func isLocal(host string) bool {
	ip := net.ParseIP(host)
	return strings.EqualFold(host, "localhost") || ip != nil && (ip.IsLoopback() || ip.IsUnspecified())
}

// reaches reports whether a job may connect to a host's port. *.example.com stands for all that end so.
func (p *Policy) reaches(host, port string) bool {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	if isLocal(host) {
		number, _ := strconv.Atoi(port)
		return slices.Contains(p.Ports, number)
	}
	return slices.ContainsFunc(p.Hosts, func(allowed string) bool {
		end, open := strings.CutPrefix(allowed, "*")
		return host == allowed || open && strings.HasSuffix(host, end)
	})
}
