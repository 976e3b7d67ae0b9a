package debug

import (
	"embed"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/routeset/xds/internal/analysis/explain"
	"github.com/routeset/xds/internal/term"
	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/mesh"
)

//go:embed page
var page embed.FS

// contentPolicy lets the page load only its own files, and never make markup of a string.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// addPage adds the page and what it asks for. The answers under /page/data are shaped for it alone.
func (e *Endpoint) addPage(mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, page, "page/index.html") })
	mux.Handle("GET /page/{file}", http.FileServerFS(page))
	surveys, epoch := &surveyor{}, strconv.FormatInt(time.Now().UnixNano(), 36)
	data := func(name string, answer func(http.ResponseWriter, *http.Request, *cache.Snapshot)) {
		mux.HandleFunc("GET /page/data/"+name, func(w http.ResponseWriter, r *http.Request) {
			if s := e.snapshot(w); s != nil {
				answer(w, r, s)
			}
		})
	}
	version := func(s *cache.Snapshot) string { return epoch + "-" + strconv.FormatUint(s.Sequence, 10) }
	data("overview", func(w http.ResponseWriter, r *http.Request, s *cache.Snapshot) {
		writeJSON(w, surveys.of(s.Model).overview(version(s), r.FormValue("q"), e.Refused()))
	})
	data("diagnostics", func(w http.ResponseWriter, r *http.Request, s *cache.Snapshot) {
		writeJSON(w, surveys.of(s.Model).diagnostics(r.FormValue("q"), e.Refused()))
	})
	data("proxies", func(w http.ResponseWriter, r *http.Request, _ *cache.Snapshot) {
		writeJSON(w, listProxies(e.Server.Proxies(), r.FormValue("q")))
	})
	data("host", serveHost)
	data("explain", serveExplanation)
}

func parseID(text string) mesh.ID {
	namespace, name, _ := strings.Cut(text, "/")
	return mesh.ID{Namespace: namespace, Name: name}
}

func serveHost(w http.ResponseWriter, r *http.Request, s *cache.Snapshot) {
	h := s.Model.Host(parseID(r.FormValue("id")))
	if h == nil {
		http.Error(w, "there is no host "+r.FormValue("id"), http.StatusNotFound)
		return
	}
	writeJSON(w, viewHost(s.Model, h, r.FormValue("port")))
}

type explanation struct {
	Text   string          `json:"text"`
	Target *explain.Target `json:"target,omitempty"`
	// Rule is the index of the rule that wins, or -1.
	Rule int `json:"rule"`
}

func serveExplanation(w http.ResponseWriter, r *http.Request, s *cache.Snapshot) {
	result, err := explainForm(r, s.Model)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	index := -1
	if result.Rule != nil {
		index = result.Rule.Lowered.Index
	}
	writeJSON(w, explanation{result.Text(term.Style{}), result.Target, index})
}

func explainForm(r *http.Request, model *mesh.Model) (_ *explain.Result, err error) {
	field := func(name string) string { return strings.TrimSpace(r.FormValue(name)) }
	request := explain.Request{Caller: explain.Stranger("default"), Method: field("method"), URL: field("url"), Endpoints: explain.Complete}
	if field("from") != "" {
		request.Caller, err = mesh.ParseCaller(field("from"))
		if err != nil {
			return nil, err
		}
	}
	request.Headers, err = explain.ParseHeaders(strings.FieldsFunc(field("headers"), func(c rune) bool { return c == '\n' || c == '\r' }))
	if err != nil {
		return nil, err
	}
	return explain.Explain(model, request)
}
