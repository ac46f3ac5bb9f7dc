package service

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/caarlos0/env/v10"

	"github.com/pawl/pawl/internal/service/embedded"
)

const clusterPrefix = "PAWL_TEMPORAL_"

// ErrSettings marks an error in the PAWL_TEMPORAL_* variables.
var ErrSettings = errors.New("bad Temporal settings")

// cluster says how to reach an existing Temporal cluster. Without an address, the server is embedded.
type cluster struct {
	Address    string `env:"ADDRESS" json:"address,omitempty"`
	Namespace  string `env:"NAMESPACE" json:"namespace,omitempty"`
	TLS        string `env:"TLS" json:"tls,omitempty"`
	CA         string `env:"TLS_CA" json:"tls_ca,omitempty"`
	Cert       string `env:"TLS_CERT" json:"tls_cert,omitempty"`
	Key        string `env:"TLS_KEY" json:"tls_key,omitempty"`
	ServerName string `env:"TLS_SERVER_NAME" json:"tls_server_name,omitempty"`
	UI         string `env:"UI" json:"ui,omitempty"`
	// APIKey is never saved; NeedsKey remembers that there was one.
	APIKey   string `env:"API_KEY" json:"-"`
	NeedsKey bool   `json:"needs_key,omitempty"`
}

// readCluster reads and checks the PAWL_TEMPORAL_* variables.
func readCluster(environ []string) (cluster, error) {
	var c cluster
	err := env.ParseWithOptions(&c, env.Options{Prefix: clusterPrefix, Environment: env.ToMap(environ)})
	if err == nil && c.external() {
		err = c.resolve()
	}
	if err != nil {
		return cluster{}, fmt.Errorf("%w: %w", ErrSettings, err)
	}
	return c, nil
}

func (c *cluster) resolve() error {
	_, port, err := net.SplitHostPort(c.Address)
	if _, notPort := strconv.ParseUint(port, 10, 16); err != nil || notPort != nil || strings.Contains(c.Address, "/") {
		return fmt.Errorf("PAWL_TEMPORAL_ADDRESS is %q; give a host and port, like example.com:7233", c.Address)
	}
	c.Namespace = cmp.Or(c.Namespace, embedded.Namespace)
	c.UI = strings.TrimRight(c.UI, "/")
	c.NeedsKey = c.APIKey != ""
	detailed := c.CA+c.Cert+c.Key+c.ServerName != ""
	secure := detailed || c.NeedsKey
	if c.TLS != "" {
		secure, err = strconv.ParseBool(c.TLS)
		if err != nil {
			return fmt.Errorf("PAWL_TEMPORAL_TLS is %q; use true or false", c.TLS)
		}
	}
	if detailed && !secure {
		return errors.New("PAWL_TEMPORAL_TLS is false, but PAWL_TEMPORAL_TLS_* is set; unset one or the other")
	}
	if (c.Cert == "") != (c.Key == "") {
		return errors.New("PAWL_TEMPORAL_TLS_CERT and PAWL_TEMPORAL_TLS_KEY go together; set both or neither")
	}
	c.TLS = strconv.FormatBool(secure)
	// The service does not share the caller's working directory.
	for _, path := range []*string{&c.CA, &c.Cert, &c.Key} {
		if *path != "" {
			*path, err = filepath.Abs(*path)
			if err != nil {
				return err
			}
		}
	}
	_, err = c.tlsConfig()
	return err
}

func (c cluster) external() bool { return c.Address != "" }

func (c cluster) String() string {
	if !c.external() {
		return "the embedded Temporal server"
	}
	return fmt.Sprintf("Temporal at %s (namespace %s)", c.Address, c.Namespace)
}

// tlsConfig is nil for a plain connection.
func (c cluster) tlsConfig() (*tls.Config, error) {
	if c.TLS != "true" {
		return nil, nil
	}
	config := &tls.Config{ServerName: c.ServerName, MinVersion: tls.VersionTLS12}
	if c.CA != "" {
		pem, err := os.ReadFile(c.CA)
		if err != nil {
			return nil, fmt.Errorf("cannot read PAWL_TEMPORAL_TLS_CA: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("PAWL_TEMPORAL_TLS_CA: %s holds no PEM certificate", c.CA)
		}
	}
	if c.Cert != "" {
		pair, err := tls.LoadX509KeyPair(c.Cert, c.Key)
		if err != nil {
			return nil, fmt.Errorf("cannot load PAWL_TEMPORAL_TLS_CERT and PAWL_TEMPORAL_TLS_KEY: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// following is the cluster for a caller who asks for c while the service uses current.
// A caller who names none follows the service, so the variables are needed only where it starts.
func (c cluster) following(current cluster) (cluster, error) {
	if c.external() && (c.Address != current.Address || c.Namespace != current.Namespace) {
		return cluster{}, fmt.Errorf("the service uses %s, but the PAWL_TEMPORAL_* variables name %s; "+
			"run `pawl service stop` first, or give each cluster its own PAWL_HOME", current, c)
	}
	if current.NeedsKey && c.APIKey == "" {
		return cluster{}, fmt.Errorf("the service uses %s, which needs a key; set PAWL_TEMPORAL_API_KEY", current)
	}
	current.APIKey = c.APIKey
	return current, nil
}

// variable is one entry of an environment.
type variable struct{ name, value string }

// variables gives the settings back as PAWL_TEMPORAL_* variables, without the key.
func (c cluster) variables() []variable {
	if !c.external() {
		return nil
	}
	return given([]variable{
		{clusterPrefix + "ADDRESS", c.Address}, {clusterPrefix + "NAMESPACE", c.Namespace},
		{clusterPrefix + "TLS", c.TLS}, {clusterPrefix + "TLS_CA", c.CA},
		{clusterPrefix + "TLS_CERT", c.Cert}, {clusterPrefix + "TLS_KEY", c.Key},
		{clusterPrefix + "TLS_SERVER_NAME", c.ServerName}, {clusterPrefix + "UI", c.UI},
	})
}

func given(all []variable) []variable {
	var kept []variable
	for _, v := range all {
		if v.value != "" {
			kept = append(kept, v)
		}
	}
	return kept
}
