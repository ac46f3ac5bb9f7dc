package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/environ"
)

// credentialPaths are the usual stores of logins and keys, and the folders of the sockets that give their use.
var credentialPaths = strings.Fields(`
	.ssh .gnupg .netrc .git-credentials .git-credential-cache .pgpass .my.cnf .password-store .vault-token .1password
	.aws .azure .oci .kube .docker .colima .lima .orbstack .rd .terraform.d/credentials.tfrc.json .terraformrc .fly .netlify
	.pypirc .gem/credentials .cargo/credentials .cargo/credentials.toml .hex/hex.config .composer/auth.json
	.bash_history .zsh_history .psql_history .mozilla .thunderbird
	.local/share/keyrings .local/share/kwalletd .local/share/fish/fish_history .local/share/com.vercel.cli .local/state/pawl
	.cache/huggingface/token .cache/git/credential
	.config/gh .config/hub .config/glab-cli .config/git/credentials .config/gcloud .config/doctl .config/op .config/sops
	.config/rclone .config/stripe .config/containers/auth.json .config/composer/auth.json .config/github-copilot
	.config/temporalio .config/google-chrome .config/chromium .config/BraveSoftware .config/microsoft-edge
	Library/Cookies Library/Safari`)

// credentialVariables name such a store in another place.
var credentialVariables = strings.Fields(`GNUPGHOME NETRC GH_CONFIG_DIR KUBECONFIG DOCKER_CONFIG CLOUDSDK_CONFIG
	AZURE_CONFIG_DIR AWS_SHARED_CREDENTIALS_FILE GOOGLE_APPLICATION_CREDENTIALS PASSWORD_STORE_DIR PGPASSFILE`)

func credentials(env []string) []string {
	var paths []string
	for _, path := range credentialPaths {
		paths = append(paths, inHome(env, path)...)
	}
	for _, name := range credentialVariables {
		paths = append(paths, filepath.SplitList(environ.Get(env, name))...)
	}
	for _, browser := range []string{"Google/Chrome", "Firefox", "BraveSoftware"} {
		paths = append(paths, inHome(env, "Library/Application Support/"+browser)...)
	}
	if _, hasLogin := NpmSettings(env); hasLogin {
		paths = append(paths, npmrc(env))
	}
	return paths
}

// moved has the variables that move a folder of the home elsewhere.
var moved = map[string]string{".config": "XDG_CONFIG_HOME", ".cache": "XDG_CACHE_HOME", ".local/share": "XDG_DATA_HOME",
	".local/state": "XDG_STATE_HOME", ".cargo": "CARGO_HOME", ".gradle": "GRADLE_USER_HOME", ".hex": "HEX_HOME"}

// inHome returns where a path of the home is: first where a variable has moved it, if one has.
func inHome(env []string, path string) []string {
	var paths []string
	for dir, variable := range moved {
		if rest, ok := strings.CutPrefix(path+"/", dir+"/"); ok && filepath.IsAbs(environ.Get(env, variable)) {
			paths = append(paths, filepath.Join(environ.Get(env, variable), rest))
		}
	}
	if home := environ.Get(env, "HOME"); filepath.IsAbs(home) {
		paths = append(paths, filepath.Join(home, path))
	}
	return paths
}

// cache is a folder in which a tool keeps what it has fetched or built.
type cache struct {
	// program, if it is installed, has the folder made where that is missing: no job could make it.
	program  string
	variable string
	path     string
}

var cacheFolders = []cache{
	{"sh", "", ".cache"},
	{"go", "GOCACHE", ".cache/go-build"}, {"go", "GOMODCACHE", "go/pkg/mod"}, {"go", "", "go/pkg/sumdb"},
	{"", "GOLANGCI_LINT_CACHE", ""},
	{"npm", "npm_config_cache", ".npm"}, {"", "NPM_CONFIG_CACHE", ""}, {"", "COREPACK_HOME", ""},
	{"pnpm", "", ".local/share/pnpm/store"}, {"", "", "Library/pnpm/store"}, {"", "", ".pnpm-store"}, {"", "", ".local/state/pnpm"},
	{"yarn", "", ".yarn/berry"}, {"", "YARN_CACHE_FOLDER", ""},
	{"bun", "BUN_INSTALL_CACHE_DIR", ".bun/install/cache"}, {"", "DENO_DIR", ""}, {"", "PLAYWRIGHT_BROWSERS_PATH", ""},
	{"python3", "PIP_CACHE_DIR", ".cache/pip"}, {"uv", "UV_CACHE_DIR", ".cache/uv"}, {"poetry", "POETRY_CACHE_DIR", ".cache/pypoetry"},
	{"pipenv", "", ".local/share/virtualenvs"}, {"hatch", "", ".local/share/hatch"}, {"", "PRE_COMMIT_HOME", ""},
	{"cargo", "", ".cargo/registry"}, {"cargo", "", ".cargo/git"}, {"", "", ".cargo/.package-cache"},
	{"", "", ".cargo/.package-cache-mutate"}, {"", "SCCACHE_DIR", ""}, {"", "CCACHE_DIR", ".ccache"},
	{"java", "", ".m2/repository"}, {"", "", ".m2/wrapper"}, {"java", "", ".gradle"}, {"", "", ".ivy2/cache"},
	{"dotnet", "NUGET_PACKAGES", ".nuget/packages"}, {"dotnet", "", ".local/share/NuGet"},
	{"mix", "", ".hex/packages"}, {"", "", ".hex/cache.ets"}, {"", "", ".bundle/cache"}, {"", "COMPOSER_CACHE_DIR", ".composer/cache"},
	{"", "", ".pub-cache/hosted"}, {"", "", "Library/Caches"}, {"", "", "Library/Developer/Xcode/DerivedData"},
}

// runByTheUser matches what lies among the caches, and is code or settings that the user's own shell or build runs.
var runByTheUser = strings.Fields(`.cache/p10k* .cache/zsh .cache/oh-my-zsh .cache/fish .cache/nvim .cache/direnv .cache/starship
	.cache/oh-my-posh .gradle/init.* .gradle/gradle.properties`)

func caches(env []string) Needs {
	env = withGoFolders(env)
	var n Needs
	for _, c := range cacheFolders {
		path := environ.Get(env, c.variable)
		if usual := inHome(env, c.path); !filepath.IsAbs(path) && c.path != "" && len(usual) > 0 {
			path = usual[0]
		}
		if !filepath.IsAbs(path) {
			continue
		}
		if _, err := os.Lstat(path); err != nil && c.program != "" {
			if _, err := environ.LookPath(c.program, env); err == nil {
				_ = os.MkdirAll(path, 0o755) // without it, the job's own error names the path
			}
		}
		n.Write = append(n.Write, filepath.Clean(path))
	}
	for _, pattern := range runByTheUser {
		for _, pattern := range inHome(env, pattern) {
			found, _ := filepath.Glob(pattern)
			n.Keep = append(n.Keep, found...)
		}
	}
	if path := environ.Get(env, "GOPATH"); path != "" {
		n.Write = append(n.Write, filepath.Join(filepath.SplitList(path)[0], "pkg", "sumdb"))
	}
	return n
}

// withGoFolders adds what `go env -w` has stored, and the module cache that follows from GOPATH.
func withGoFolders(env []string) []string {
	file := ".config/go/env"
	if runtime.GOOS == "darwin" {
		file = "Library/Application Support/go/env"
	}
	stored, _ := os.ReadFile(cmp.Or(append([]string{environ.Get(env, "GOENV")}, inHome(env, file)...)...))
	env = slices.Concat(strings.Split(string(stored), "\n"), env)
	if path := environ.Get(env, "GOPATH"); path != "" && environ.Get(env, "GOMODCACHE") == "" {
		env = append(env, "GOMODCACHE="+filepath.Join(filepath.SplitList(path)[0], "pkg", "mod"))
	}
	return env
}

// usualEntries are what tools add to a shared cache at their first use.
var usualEntries = map[string]string{
	".cache":  "node node-gyp yarn pnpm deno typescript Cypress ms-playwright puppeteer pre-commit golangci-lint staticcheck ccache composer",
	".gradle": "caches daemon wrapper native jdks notifications workers .tmp",
}

func (p *Policy) makeRoomInCaches(env []string) {
	for cache, names := range usualEntries {
		if dirs := inHome(env, cache); len(dirs) > 0 && p.isClosed(disk.Real(dirs[0])) {
			for name := range strings.FieldsSeq(names) {
				_ = os.Mkdir(filepath.Join(dirs[0], name), 0o755)
			}
		}
	}
}
