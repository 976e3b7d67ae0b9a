package overlap

import (
	"slices"
	"strconv"
	"strings"

	"github.com/routeset/xds/pkg/mesh"
)

// Request is a witness. What no match asks about has a plain default: GET / over http to port 80.
type Request struct {
	Port           uint16
	Caller         mesh.Caller
	Scheme, Method string
	// Path is normalized, and has no query.
	Path string
	// Host is empty unless a match reads it. Then it is some text that fits, which may not name the host.
	Host string
	// Query, Headers and Cookies are in name order, with values as they are sent. Headers has no Host,
	// and no Cookie unless Cookies is empty.
	Query, Headers, Cookies []Pair
}

// Pair is a query parameter, a header or a cookie.
type Pair struct{ Name, Value string }

// Target is the path with the query.
func (r *Request) Target() string {
	if len(r.Query) == 0 {
		return r.Path
	}
	return r.Path + "?" + join(r.Query, "&")
}

// AllHeaders is Headers with the Cookie header that carries Cookies.
func (r *Request) AllHeaders() []Pair {
	if len(r.Cookies) == 0 {
		return r.Headers
	}
	return append(slices.Clip(r.Headers), Pair{"cookie", join(r.Cookies, "; ")})
}

func join(pairs []Pair, separator string) string {
	parts := make([]string, len(pairs))
	for i, p := range pairs {
		parts[i] = p.Name + "=" + p.Value
	}
	return strings.Join(parts, separator)
}

// request writes the candidate out.
func (f *search) request() Request {
	r := Request{
		Port: mesh.DefaultPort, Scheme: "http", Method: "GET", Path: "/",
		Caller: mesh.Caller{Namespace: "default", Revision: mesh.Latest},
	}
	for id, v := range f.variables {
		if at := f.slots[id].value; at.present {
			r.set(v, at.text)
		}
	}
	if r.Caller.Services == nil {
		r.Caller.Services = []string{f.unnamedService()}
	}
	slices.Sort(r.Caller.Services)
	for _, pairs := range [][]Pair{r.Query, r.Headers, r.Cookies} {
		slices.SortFunc(pairs, func(a, b Pair) int { return strings.Compare(a.Name, b.Name) })
	}
	if len(r.Cookies) > 0 {
		r.Headers = slices.DeleteFunc(r.Headers, func(p Pair) bool { return p.Name == "cookie" })
	}
	return r
}

func (r *Request) set(v variable, text string) {
	switch v.kind {
	case port:
		number, _ := strconv.ParseUint(text, 10, 16) // It is a match's port, or among the lowest that none names.
		r.Port = uint16(number)
	case scheme:
		r.Scheme = text
	case method:
		r.Method = text
	case namespace:
		r.Caller.Namespace = text
	case revision:
		r.Caller.Revision = text
	case service:
		r.Caller.Services = append(r.Caller.Services, v.name)
	case path:
		r.Path = text
	case authority:
		r.Host = text
	case header:
		r.Headers = append(r.Headers, Pair{v.name, text})
	case cookie:
		r.Cookies = append(r.Cookies, Pair{v.name, text})
	case parameter:
		r.Query = append(r.Query, Pair{v.name, text})
	}
}

func (f *search) unnamedService() string {
	name := "client"
	for n := 2; slices.Contains(f.variables, variable{service, name}); n++ {
		name = "client-" + strconv.Itoa(n)
	}
	return name
}

// sendable reports whether the candidate is surely a request.
func (f *search) sendable() bool {
	if slices.ContainsFunc(f.slots, func(s slot) bool { return s.value.doubtful }) {
		return false
	}
	id, read := f.ids[variable{header, "cookie"}]
	if !read {
		return true
	}
	// The search takes the Cookie header and the cookies in it to be free of each other. Here they must agree.
	r := f.request()
	if len(r.Cookies) == 0 {
		text := f.slots[id].value.text
		return !slices.ContainsFunc(f.variables, func(v variable) bool { return v.kind == cookie && strings.Contains(text, v.name) })
	}
	before := f.slots[id].value
	f.slots[id].value = value{text: join(r.Cookies, "; "), present: true}
	_, hit := f.shortestHit()
	agree := hit < 0 && f.holds(f.slots[id].literals)
	f.slots[id].value = before
	return agree
}
