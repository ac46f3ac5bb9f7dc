package githubtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// object is JSON on its way out. It shares no type with the client, so that a wrong name there shows.
type object map[string]any

func send[T object | []object](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, status int, message string) {
	send(w, status, object{"message": message})
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request, string){
		"GET /repos/{owner}/{name}":                                  s.getRepo,
		"GET /repos/{owner}/{name}/pulls":                            s.listPulls,
		"POST /repos/{owner}/{name}/pulls":                           s.createPull,
		"PATCH /repos/{owner}/{name}/pulls/{number}":                 s.editPull,
		"GET /repos/{owner}/{name}/collaborators/{login}/permission": s.getPermission,
		"GET /repos/{owner}/{name}/actions/jobs/{id}/logs": func(w http.ResponseWriter, r *http.Request, _ string) {
			http.Redirect(w, r, "/logs/"+r.PathValue("id"), http.StatusFound)
		},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if repo := r.PathValue("owner") + "/" + r.PathValue("name"); slices.Contains(s.repos, repo) {
				serve(w, r, repo)
			} else {
				refuse(w, http.StatusNotFound, "Not Found")
			}
		})
	}
	mux.HandleFunc("GET /logs/{id}", s.getLog)
	mux.HandleFunc("POST /graphql", s.graphQL)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // an answer before gh has written it all would break its pipe
		r.Body = io.NopCloser(bytes.NewReader(body))
		defer s.lock()()
		s.calls++
		switch {
		case s.trouble != nil:
			s.trouble(w, r)
		case !strings.HasSuffix(r.Header.Get("Authorization"), " "+token):
			refuse(w, http.StatusUnauthorized, "Bad credentials")
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

func (s *Server) getRepo(w http.ResponseWriter, _ *http.Request, repo string) {
	send(w, http.StatusOK, object{"full_name": repo, "default_branch": "main", "fork": repo != Upstream})
}

func (p *Pull) rest() object {
	return object{"html_url": p.URL, "head": object{"ref": p.Branch, "repo": object{"full_name": p.HeadRepo}}}
}

func (s *Server) listPulls(w http.ResponseWriter, r *http.Request, repo string) {
	// GitHub ignores a head that has no owner.
	owner, branch, narrowed := strings.Cut(r.FormValue("head"), ":")
	found := []object{}
	for _, p := range s.pulls {
		if p.Repo == repo && p.State == "OPEN" && (!narrowed || p.HeadRepo == owner+"/shop" && p.Branch == branch) {
			found = append(found, p.rest())
		}
	}
	send(w, http.StatusOK, found)
}

func (s *Server) createPull(w http.ResponseWriter, r *http.Request, repo string) {
	var in struct{ Title, Body, Base, Head string }
	_ = json.NewDecoder(r.Body).Decode(&in) // what is missing is refused below
	p := &Pull{Repo: repo, Base: in.Base, HeadRepo: repo, Branch: in.Head, Title: in.Title, Body: in.Body}
	if owner, branch, ok := strings.Cut(in.Head, ":"); ok {
		p.HeadRepo, p.Branch = owner+"/shop", branch
	}
	var problem object
	switch {
	case s.Tip(p.Repo, p.Base) == "":
		problem = object{"field": "base", "code": "invalid"}
	case s.Tip(p.HeadRepo, p.Branch) == "":
		problem = object{"field": "head", "code": "invalid"}
	case len([]rune(p.Body)) > 65536:
		problem = object{"code": "custom", "message": "body is too long (maximum is 65536 characters)"}
	case slices.ContainsFunc(s.pulls, func(o *Pull) bool { return o.State == "OPEN" && o.HeadRepo == p.HeadRepo && o.Branch == p.Branch }):
		problem = object{"code": "custom", "message": "A pull request already exists for " + in.Head + "."}
	default:
		send(w, http.StatusCreated, s.open(p).rest())
		return
	}
	send(w, http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{problem}})
}

func (s *Server) editPull(w http.ResponseWriter, r *http.Request, repo string) {
	var in struct{ Base string }
	_ = json.NewDecoder(r.Body).Decode(&in) // what is missing is refused below
	at := slices.IndexFunc(s.pulls, func(p *Pull) bool { return p.Repo == repo && fmt.Sprint(p.number) == r.PathValue("number") })
	if at < 0 || s.pulls[at].State != "OPEN" || s.Tip(repo, in.Base) == "" {
		send(w, http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"field": "base", "code": "invalid"}}})
		return
	}
	s.pulls[at].Base = in.Base
	send(w, http.StatusOK, s.pulls[at].rest())
}

func (s *Server) mayWrite(login string) bool {
	return login == Writer || login == Bot || login == User && !slices.Contains(s.repos, User+"/shop")
}

func (s *Server) getPermission(w http.ResponseWriter, r *http.Request, _ string) {
	switch {
	case !s.mayWrite(User):
		refuse(w, http.StatusForbidden, "Must have push access to view collaborator permission.")
	case s.mayWrite(r.PathValue("login")):
		send(w, http.StatusOK, object{"permission": "write"})
	default:
		send(w, http.StatusOK, object{"permission": "read"})
	}
}

func (s *Server) getLog(w http.ResponseWriter, r *http.Request) {
	at := slices.IndexFunc(s.runs, func(run Run) bool { return fmt.Sprint(run.id) == r.PathValue("id") })
	if at < 0 || s.runs[at].Log == "" {
		refuse(w, http.StatusGone, "Gone")
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	fmt.Fprint(w, "\uFEFF")
	for line := range strings.Lines("##[group]Run make test\n##[endgroup]\n" + strings.TrimSuffix(s.runs[at].Log, "\n") +
		"\n##[error]Process completed with exit code 1.\nPost job cleanup.\nCleaning up orphan processes\n") {
		fmt.Fprint(w, "2026-01-02T03:04:05.6789012Z ", line)
	}
}
