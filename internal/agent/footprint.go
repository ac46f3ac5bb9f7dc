package agent

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/sandbox"
)

// footprint is what a CLI needs of the machine. Names that end in a slash are folders.
type footprint struct {
	sandbox.Needs
	// home is its folder, and variable moves that. With namesParent, the variable names the folder above.
	home, variable string
	namesParent    bool
	// login is the file there with its token. It is written in place: a refresh in a copy would log the user out.
	login string
	// private are more paths that no other job may read.
	private []string
	// state is where its user and pawl look for its sessions.
	state []string
	// obeyed and others are what the user's own next session obeys, and so stay as they are. Those of obeyed that are
	// missing are made empty, or a job could plant them.
	obeyed, others []string
	// alwaysStandIn is for a CLI that obeys files for which an empty one is not the same as none.
	alwaysStandIn bool
	// locksBesideLogin says that it follows a link to its login and makes a lock there, so a symbolic link will not do.
	locksBesideLogin bool
	// A CLI that keeps its settings apart from home has no variable, and writes home in place. It needs the folder
	// settings to exist, and writes the folders of scratch too.
	settings string
	scratch  []string
}

// Logins returns the files in which the built-in agents keep theirs, but for those that this choice may run.
func Logins(except Choice, env []string) []string {
	var paths []string
	for _, c := range builtIn {
		if f := c.footprint(Choice{}, env); except.Name != c.name() && except.Name != (command{}).name() {
			paths = slices.Concat(paths, within(f.login, f.home), f.private)
		}
	}
	return paths
}

// Needs returns the variables, hosts and other logins that an agent needs in a sandbox.
func Needs(c Choice, env []string) sandbox.Needs {
	var needs sandbox.Needs
	for _, f := range footprints(c, env) {
		needs = needs.Plus(f.Needs)
	}
	return needs
}

func footprints(c Choice, env []string) []footprint {
	own, err := find(c.Name)
	if err != nil {
		return nil
	}
	all := []footprint{own.footprint(c, env)}
	if own == (command{}) {
		for _, other := range builtIn {
			all = append(all, other.footprint(Choice{}, env))
		}
	}
	return all
}

// baseURLs returns the servers that a vendor's variables name.
func baseURLs(env []string, prefix string) []string {
	var urls []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, prefix) && containsAny(name, "URL", "BASE", "HOST", "ENDPOINT") {
			urls = append(urls, sandbox.URLs(value)...)
		}
	}
	return urls
}

// The logins of the clouds, for an agent whose model runs in one.

func amazon(env []string) sandbox.Needs {
	return sandbox.Needs{Env: []string{"AWS_*"}, Hosts: []string{"*.amazonaws.com", "*.api.aws"},
		Read:  []string{configDir(env, "", ".aws"), environ.Get(env, "AWS_SHARED_CREDENTIALS_FILE")},
		Write: []string{configDir(env, "", ".aws/sso/cache")}}
}

func googleCloud(env []string) sandbox.Needs {
	return sandbox.Needs{Hosts: []string{"*.googleapis.com"},
		Read: []string{configDir(env, "CLOUDSDK_CONFIG", ".config/gcloud"), environ.Get(env, "GOOGLE_APPLICATION_CREDENTIALS")}}
}

func azure(env []string) sandbox.Needs {
	return sandbox.Needs{Env: []string{"AZURE_*"}, Hosts: []string{"*.azure.com", "login.microsoftonline.com"},
		Read: []string{configDir(env, "AZURE_CONFIG_DIR", ".azure")}}
}
