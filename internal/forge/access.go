package forge

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// permissionLife is how long an answer is kept, and so how long someone who has lost access may still be heard.
const permissionLife = 5 * time.Minute

// withheld stands for a permission that GitHub will not tell.
const withheld = "withheld"

type permission struct {
	level string
	until time.Time
}

// permissions are by checkout and API path. They outlive a GitHub, which is made for each look.
var permissions = struct {
	sync.Mutex
	known map[[3]string]permission
}{known: map[[3]string]permission{}}

// mayDirect reports whether a comment is the user's own, or by a person with write access.
func (g GitHub) mayDirect(ctx context.Context, p *pull, c comment) (bool, error) {
	if c.Author.Type != "User" {
		return false, nil
	}
	if c.ViewerDidAuthor {
		return true, nil
	}
	level, err := g.permission(ctx, p.repo, c.Author.Login)
	if level == withheld {
		// Only those who may write are told who else may, so not someone who works from a fork. But a review
		// says it of its author, and each comment on lines is part of a review.
		return strings.EqualFold(c.Author.Login, p.repo.owner()) || slices.ContainsFunc(p.Reviews.Nodes, func(review comment) bool {
			return review.Author == c.Author && review.AuthorCanPushToRepository
		}), nil
	}
	return level == "admin" || level == "write", err
}

func (g GitHub) permission(ctx context.Context, repo repository, login string) (string, error) {
	path := "repos/" + repo.name + "/collaborators/" + url.PathEscape(login) + "/permission"
	key := [3]string{g.Dir, repo.host, path}
	permissions.Lock()
	known := permissions.known[key]
	permissions.Unlock()
	if time.Now().Before(known.until) {
		return known.level, nil
	}
	reply, err := get[struct{ Permission string }](ctx, g, repo.host, path)
	if status := statusOf(err); status == http.StatusForbidden || status == http.StatusNotFound {
		reply.Permission = withheld
	} else if err != nil {
		return "", err
	}
	permissions.Lock()
	defer permissions.Unlock()
	maps.DeleteFunc(permissions.known, func(_ [3]string, p permission) bool { return time.Now().After(p.until) })
	permissions.known[key] = permission{reply.Permission, time.Now().Add(permissionLife)}
	return reply.Permission, nil
}
