package watch

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/json"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/manifest"
	"github.com/routeset/xds/pkg/object"
)

// stored is a custom resource as the API server sent it. Only its metadata is
// decoded with the stream, so no spec can fail a list or break a watch.
type stored struct {
	metav1.PartialObjectMetadata
	text []byte
}

func (s *stored) UnmarshalJSON(text []byte) error {
	s.text = bytes.Clone(text)
	return json.UnmarshalCaseSensitivePreserveInts(text, &s.PartialObjectMetadata)
}

// DeepCopyObject shares the text, which never changes.
func (s *stored) DeepCopyObject() runtime.Object { return &stored{*s.DeepCopy(), s.text} }

type storedList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []stored `json:"items"`
}

func (l *storedList) DeepCopyObject() runtime.Object {
	out := &storedList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, s := range l.Items {
		out.Items = append(out.Items, stored{*s.DeepCopy(), s.text})
	}
	return out
}

// storedScheme decodes the custom resources to stored.
func storedScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	for _, t := range clusterTypes() {
		if t.IsRio() || t.IsOptional() {
			scheme.AddKnownTypeWithName(t.Version.WithKind(t.APIKind), &stored{})
			scheme.AddKnownTypeWithName(t.Version.WithKind(t.APIKind+"List"), &storedList{})
			metav1.AddToGroupVersion(scheme, t.Version)
		}
	}
	return scheme
}

// decode gives a value of the type, and says why it is invalid.
func (s *stored) decode(t object.Type) (runtime.Object, []v1beta1.Problem) {
	value := t.New()
	unknown, err := json.UnmarshalStrict(s.text, value, json.DisallowUnknownFields)
	if err == nil && len(unknown) == 0 {
		return value, t.Validate(value)
	}
	// The reader of files is slower, but it finds every fault with its path, in the words of `xds check`.
	objects, _, loadErr := manifest.Load([]string{"-"}, manifest.Options{Stdin: bytes.NewReader(s.text)})
	if loadErr == nil && len(objects) == 1 {
		return objects[0].Value, slices.DeleteFunc(objects[0].Problems, ownedByServer)
	}
	cause := fmt.Sprint(errors.Join(append(unknown, err)...))
	return value, []v1beta1.Problem{{
		Code:  "wrong-type",
		Field: "spec",
		Cause: strings.ReplaceAll(cause, "\n", "; "),
		Fix:   "correct the object and apply it again",
	}}
}

// ownedByServer reports a problem that is not the user's, such as metadata of a newer Kubernetes.
func ownedByServer(p v1beta1.Problem) bool {
	return !strings.HasPrefix(p.Field, "spec") && p.Field != "metadata.name"
}

// custom converts the stored objects of one kind.
func custom(t object.Type) func(runtime.Object) *object.Object {
	return func(item runtime.Object) *object.Object {
		s := item.(*stored)
		value, problems := s.decode(t)
		meta := value.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta)
		*meta = describedMeta(&s.ObjectMeta)
		meta.Generation = s.Generation
		if t.Route != nil {
			t.Route.Shrink(value)
		}
		return &object.Object{Ref: object.Ref{Kind: t.Kind, Namespace: s.Namespace, Name: s.Name}, Value: value, Problems: problems}
	}
}
