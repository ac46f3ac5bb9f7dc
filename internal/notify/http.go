package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
)

const (
	maxReply      = 1 << 20
	maxRetryAfter = time.Hour
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// variableIn returns NAME for a setting written as $NAME or ${NAME}.
func variableIn(setting string) (string, bool) {
	name, ok := strings.CutPrefix(setting, "$")
	if strings.HasPrefix(name, "{") && strings.HasSuffix(name, "}") {
		name = name[1 : len(name)-1]
	}
	return name, ok && variableName.MatchString(name)
}

// checkVariable never quotes the value: the likely mistake is a pasted credential.
func checkVariable(key, value string) error {
	pasted := strings.HasPrefix(value, "lin_") || strings.HasPrefix(value, standardKeyPrefix)
	if value != "" && (pasted || !variableName.MatchString(value)) {
		return fmt.Errorf("%s must be an environment variable's name, such as MY_TOKEN: no $, and not its value", key)
	}
	return nil
}

func parseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return nil, errors.New("is not an http:// or https:// URL")
	}
	return u, nil
}

// checkPlainURL checks a URL that is written in the settings.
func checkPlainURL(address string) error {
	u, err := parseURL(address)
	if err == nil && u.User != nil {
		return errors.New("holds a password, and settings are stored in clear; keep credentials in a variable")
	}
	return err
}

// origin is the part of a URL, or of a $VARIABLE that stands for one, that is safe to show.
func origin(setting string) string {
	if name, ok := variableIn(setting); ok {
		return "$" + name
	}
	u, err := parseURL(setting)
	if err != nil {
		return "(invalid URL)"
	}
	return u.Scheme + "://" + u.Host
}

// address resolves a setting that is a URL or $VARIABLE, and keeps the URL's private parts out of errors.
func (d *delivery) address(setting string) (string, error) {
	address := setting
	if name, ok := variableIn(setting); ok {
		var err error
		address, err = d.credential(name)
		if err != nil {
			return "", err
		}
	}
	u, err := parseURL(address)
	if err != nil {
		return "", permanent("its value %w", err)
	}
	// Error pages often echo the path.
	for _, part := range []string{u.EscapedPath(), u.Path, u.RawQuery} {
		if len(part) >= 8 {
			d.secrets = append(d.secrets, part)
		}
	}
	return address, nil
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

// post sends JSON. Any answer is a reply; an error means that there was none.
func (d *delivery) post(ctx context.Context, address string, header http.Header, body []byte) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return reply{}, permanent("the URL is not valid")
	}
	request.Header = header
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	request.Header.Set("User-Agent", "pawl")
	client := http.Client{
		Transport: &http.Transport{Proxy: proxyFrom(d.env), DisableKeepAlives: true},
		// A redirect would turn the POST into a GET that looks like success, or carry the notice elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		return reply{}, err
	}
	defer response.Body.Close()
	// The status alone says whether the notice arrived, so a broken body must not cause a repeat.
	data, _ := io.ReadAll(io.LimitReader(response.Body, maxReply))
	return reply{status: response.StatusCode, header: response.Header, body: data}, nil
}

// proxyFrom follows the user's proxy variables, which the service's own environment may lack.
func proxyFrom(env []string) func(*http.Request) (*url.URL, error) {
	var config httpproxy.Config
	for _, entry := range env {
		switch name, value, _ := strings.Cut(entry, "="); strings.ToUpper(name) {
		case "HTTP_PROXY":
			config.HTTPProxy = value
		case "HTTPS_PROXY":
			config.HTTPSProxy = value
		case "NO_PROXY":
			config.NoProxy = value
		}
	}
	proxy := config.ProxyFunc()
	return func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }
}

// check turns a status other than 2xx into an error that says whether, and when, to try again.
func (d *delivery) check(r reply) error {
	if r.status/100 == 2 {
		return nil
	}
	text := fmt.Sprintf("HTTP %d %s", r.status, http.StatusText(r.status))
	if r.status/100 == 3 {
		return permanent("%s; redirects are not followed, so give the final URL", text)
	}
	if body := d.quote(string(r.body)); body != "" {
		text += ": " + body
	}
	passing := r.status >= 500 || r.status == http.StatusTooManyRequests || r.status == http.StatusRequestTimeout
	return &Error{Permanent: !passing, RetryAfter: retryAfter(r.header), Err: errors.New(text)}
}

// retryAfter reads Retry-After, which is seconds or a date.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return boundWait(time.Duration(seconds) * time.Second)
	}
	if date, err := http.ParseTime(value); err == nil {
		return boundWait(time.Until(date))
	}
	return 0
}

func boundWait(wait time.Duration) time.Duration { return min(max(wait, 0), maxRetryAfter) }
