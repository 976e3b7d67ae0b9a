package manifest

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/internal/frontend/stack/render"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/object"
)

var (
	stackKeys     = []string{"services", "routes", "configs", "volumes", "questions", "kubernetes"}
	stackFileName = regexp.MustCompile(`([^/\\]+)-stack\.ya?ml$`)
	topKey        = regexp.MustCompile(`^(?:-\s+|\{\s*)?"?([\w-]+)"?:`)
)

// stackName tells whether a file is a stack file, and of which stack. Kubernetes objects and
// Helm values may have such a name too. Standard input has no name to go by, only its keys.
func stackName(path, text string, opts Options) (string, bool) {
	match := stackFileName.FindStringSubmatch(path)
	if match == nil && path != stdinName {
		return "", false
	}
	var keys []string
	for line := range strings.Lines(text) {
		if key := topKey.FindStringSubmatch(line); key != nil {
			if key[1] == "apiVersion" {
				return "", false
			}
			keys = append(keys, key[1])
		}
	}
	if match == nil {
		return opts.namespace(), slices.Contains(keys, "services") || slices.Contains(keys, "routes")
	}
	return match[1], len(keys) == 0 || slices.ContainsFunc(keys, func(key string) bool {
		return slices.Contains(stackKeys, key) || diag.DidYouMean(key, stackKeys, "") != ""
	})
}

// stackSource is a stack file with all that its objects depend on.
type stackSource struct {
	spec      v1beta1.StackSpec
	namespace string
	scope     v1beta1.StackScoped
}

func decodeStackFile(text string, opts Options) *content {
	return stackSource{spec: v1beta1.StackSpec{Template: text, Answers: opts.Answers}, namespace: opts.Namespace}.decode()
}

// decode gives content whose flaws and positions are on lines of the template.
func (s stackSource) decode() *content {
	c := &content{index: &index{text: s.spec.Template, objects: func(string) []*yaml.Node { return nil }}}
	questions, flaws := questionsIn(s.spec.Template)
	for _, q := range s.spec.Questions {
		questions = append(questions, question{Question: q})
	}
	values, unanswered := answer(questions, s.spec.Answers, s.namespace)
	c.flaws = slices.Concat(flaws, unanswered)
	if len(c.flaws) > 0 {
		return c
	}
	out, err := render.Render(s.spec.Template, values)
	if err != nil {
		c.flaws = []flaw{{err.Code, err.Cause, err.Fix, err.Line, 1}}
		return c
	}
	c.index.sourceLine = out.SourceLine
	c.index.objects = func(string) (nodes []*yaml.Node) {
		all, _ := stackEntries(out.Text)
		for _, entry := range all {
			nodes = append(nodes, entry.node)
		}
		return nodes
	}
	var all []stackEntry
	all, c.flaws = stackEntries(out.Text)
	for _, entry := range all {
		var value object.APIObject = &v1beta1.Service{Spec: v1beta1.ServiceSpec{StackScoped: s.scope}}
		kind := "Service"
		if entry.kind == object.RouteSet {
			value, kind = &v1beta1.RouteSet{Spec: v1beta1.RouteSetSpec{StackScoped: s.scope}}, "RouteSet"
		}
		value.GetObjectKind().SetGroupVersionKind(v1beta1.SchemeGroupVersion.WithKind(kind))
		d := decoder{reporter: reporter{problems: entry.problems}}
		d.decode(entry.node, reflect.ValueOf(value).Elem())
		c.objects = append(c.objects, finish(object.Ref{Kind: entry.kind, Namespace: s.namespace, Name: value.GetName()}, value, d.problems))
	}
	return c
}

// stackEntry is a service or route of a stack file, written out as an object.
type stackEntry struct {
	kind     object.Kind
	node     *yaml.Node
	problems []v1beta1.Problem
}

func stackEntries(text string) (all []stackEntry, flaws []flaw) {
	roots, aliased, bad := parse(text)
	if aliased > maxAliased {
		bad = &tooManyAliases
	}
	if bad != nil {
		return nil, []flaw{*bad}
	}
	isMap := func(n *yaml.Node) bool {
		if tag := tagOf(n); tag != tagMap && tag != tagNull {
			flaws = append(flaws, flaw{"wrong-type", "expected a map but found " + describe(n),
				"write NAME: before each entry, without a dash", n.Line, n.Column})
		}
		return tagOf(n) == tagMap
	}
	for _, root := range roots {
		if !isMap(root) {
			continue
		}
		for key, value := range entries(root) {
			if !slices.Contains(stackKeys, key.Value) && !strings.HasPrefix(key.Value, "x-") {
				flaws = append(flaws, flaw{"unknown-field", fmt.Sprintf("a stack file has no key %q", key.Value),
					diag.DidYouMean(key.Value, stackKeys, "use one of: "+strings.Join(stackKeys, ", ")), key.Line, key.Column})
			} else if (key.Value == "services" || key.Value == "routes") && isMap(value) {
				for name, spec := range entries(value) {
					all = append(all, newStackEntry(key.Value == "routes", name, spec))
				}
			}
		}
	}
	return all, flaws
}

func newStackEntry(route bool, name, spec *yaml.Node) stackEntry {
	kind, t := object.RioService, reflect.TypeFor[v1beta1.ServiceSpec]()
	if route {
		kind, t = object.RouteSet, reflect.TypeFor[v1beta1.RouteSetSpec]()
		if child(spec, "routes") == nil && child(spec, "policy") == nil && (spec.Kind != yaml.MappingNode || len(spec.Content) > 0) {
			spec = nodeAt(name, yaml.MappingNode, textNode(name, "routes"), spec)
		}
	}
	var e expander
	e.enter("spec")
	metadata := nodeAt(name, yaml.MappingNode, textNode(name, "name"), textNode(name, name.Value))
	node := nodeAt(name, yaml.MappingNode, textNode(name, "metadata"), metadata, textNode(name, "spec"), e.expand(spec, t))
	return stackEntry{kind, node, e.problems}
}

// StackTarget is the namespace that a Stack expands into.
func StackTarget(stack object.Ref) string {
	if stack.Name == stack.Namespace {
		return stack.Namespace
	}
	return object.StackNamespace(stack.Namespace, stack.Name)
}

// ExpandStack gives the objects in a Stack's template, invalid ones included, and what is
// wrong with it as problems of the Stack. Source is the Stack's own, or nil.
func ExpandStack(stack object.Ref, spec v1beta1.StackSpec, source object.Locator) ([]*object.Object, []v1beta1.Problem) {
	const field = "spec.template"
	spec.Template = unixLines(spec.Template)
	s := stackSource{spec: spec, namespace: StackTarget(stack)}
	if s.namespace != stack.Namespace {
		s.scope = v1beta1.StackScoped{SpaceName: stack.Namespace, StackName: stack.Namespace + ":" + stack.Name}
	}
	var f File
	f.add(field, s.decode().place(field, 0))
	objects, found := Merge([]*File{&f})
	for _, o := range objects {
		found = append(found, diag.Problems(o)...)
		o.Source = nil
		if source != nil {
			o.Source = func(string) object.Position { return source(field) }
		}
	}
	var problems []v1beta1.Problem
	for _, d := range found[:min(len(found), maxProblems)] {
		cause := fmt.Sprintf("line %d of the template: %s", d.Line, d.Cause)
		problems = append(problems, v1beta1.Problem{Code: d.Code, Field: field, Cause: cause, Fix: d.Fix})
	}
	return objects, problems
}
