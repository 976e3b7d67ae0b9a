package auth

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	authenticationv1client "k8s.io/client-go/kubernetes/typed/authentication/v1"
	"pgregory.net/rapid"

	"github.com/routeset/xds/internal/pipeline"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

// reviewer accepts every token as its user's, or gives no answer if it has none.
type reviewer struct {
	authenticationv1client.AuthenticationV1Interface
	user  string
	calls int
}

func (r *reviewer) TokenReviews() authenticationv1client.TokenReviewInterface { return r }

func (r *reviewer) Create(
	_ context.Context, review *authenticationv1.TokenReview, _ metav1.CreateOptions,
) (*authenticationv1.TokenReview, error) {
	r.calls++
	if r.user == "" {
		return nil, errors.New("down")
	}
	review.Status = authenticationv1.TokenReviewStatus{
		Authenticated: true,
		Audiences:     review.Spec.Audiences,
		User:          authenticationv1.UserInfo{Username: r.user},
	}
	return review, nil
}

func newKey(t *testing.T, id string) jose.JSONWebKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	return jose.JSONWebKey{Key: key, KeyID: id}
}

func sign(t *testing.T, key jose.JSONWebKey, life time.Duration) string {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil)
	require.NoError(t, err)
	c := claims{Claims: jwt.Claims{Audience: jwt.Audience{Audience}, Expiry: jwt.NewNumericDate(time.Now().Add(life))}}
	c.Kubernetes.Namespace, c.Kubernetes.Account.Name, c.Kubernetes.Pod = "shop", "front", reference{"front-1", "uid"}
	token, err := jwt.Signed(signer).Claims(c).Serialize()
	require.NoError(t, err)
	return token
}

func TestTokens(t *testing.T) {
	const user = "system:serviceaccount:shop:front"
	known := newKey(t, "known")
	for name, c := range map[string]struct {
		key          jose.JSONWebKey
		life, outage time.Duration
		user         string
		crowded      bool
		want         codes.Code
		reviews      int
	}{
		"good, and reviewed once":     {key: known, life: time.Hour, user: user, reviews: 1},
		"expired":                     {key: known, life: -time.Minute, user: user, want: codes.Unauthenticated},
		"forged":                      {key: newKey(t, "known"), life: time.Hour, user: user, want: codes.Unauthenticated},
		"a new key":                   {key: newKey(t, "new"), life: time.Hour, user: user, reviews: 1},
		"another issuer's":            {key: newKey(t, "new"), life: time.Hour, user: "ann", want: codes.Unauthenticated, reviews: 2},
		"a new key in an outage":      {key: newKey(t, "new"), life: time.Hour, outage: time.Hour, want: codes.Unavailable, reviews: 2},
		"expired during an outage":    {key: known, life: -time.Minute, outage: time.Hour, reviews: 2},
		"expired before an outage":    {key: known, life: -2 * time.Hour, outage: time.Hour, want: codes.Unauthenticated},
		"expired in a long outage":    {key: known, life: -time.Minute, outage: 2 * maxOutage, want: codes.Unauthenticated},
		"a stranger among strangers":  {key: newKey(t, "new"), life: time.Hour, user: user, crowded: true, want: codes.Unavailable},
		"a known key among strangers": {key: known, life: time.Hour, user: user, crowded: true, reviews: 1},
	} {
		t.Run(name, func(t *testing.T) {
			api := &reviewer{user: c.user}
			tokens, token := NewTokens(api), sign(t, c.key, c.life)
			tokens.keys.set.Keys = []jose.JSONWebKey{known.Public()}
			tokens.keys.fetched, tokens.keys.failing = time.Now().Add(-c.outage), c.outage > 0
			if c.crowded {
				require.True(t, tokens.unverified.TryAcquire(maxUnverified))
			}
			for range 2 {
				_, err := tokens.prove(t.Context(), token)
				assert.Equal(t, c.want, status.Code(err), err)
			}
			assert.Equal(t, c.reviews, api.calls)
		})
	}
}

func FuzzIdentity(f *testing.F) {
	for _, seed := range []string{"ns/a/sa/b", "ns/a/sa/b.c/service/d/revision/v1", "ns/a/sa/b/revision/x:y", "ns/../sa/b", "ns/a/sa/b?c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		p, err := parseIdentity("spiffe://example.org/" + path)
		if err != nil {
			return
		}
		identity := fmt.Sprintf("spiffe://d/ns/%s/sa/%s/service/%s/revision/%s",
			p.caller.Namespace, p.account.Name, p.caller.Services[0], p.caller.Revision)
		again, err := parseIdentity(identity)
		require.NoError(t, err)
		assert.Equal(t, p, again)
	})
}

func drawChange(t *rapid.T) object.Change {
	meta := metav1.ObjectMeta{Namespace: "shop", Name: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "name")}
	labelKeys := rapid.SampledFrom([]string{"app", "version", "tier"})
	labels := rapid.MapOfN(labelKeys, rapid.SampledFrom([]string{"a", "b"}), 0, 2).Draw(t, "labels")
	o := &object.Object{Ref: object.Ref{Kind: object.Service, Namespace: meta.Namespace, Name: meta.Name}}
	o.Value = (&corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Selector: labels}})
	if rapid.Bool().Draw(t, "pod") {
		meta.Labels, meta.UID = labels, rapid.SampledFrom([]types.UID{"uid", "uid", "other"}).Draw(t, "uid")
		o.Kind, o.Value = object.Pod, &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{NodeName: "n"}}
	}
	if rapid.IntRange(0, 4).Draw(t, "delete") == 4 {
		return object.Change{Ref: o.Ref}
	}
	return object.Change{Ref: o.Ref, Object: o}
}

func TestAStreamIsStaleExactlyWhenItsCallerChanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		compiler, pods := pipeline.NewCompiler(mesh.DefaultOptions()), NewPods()
		pr := &proof{pod: mesh.ID{Namespace: "shop", Name: "a"}, podUID: "uid"}
		f := pods.add(pr)
		for range 30 {
			if zone := rapid.SampledFrom([]string{"", "east", "-", "-", "-"}).Draw(t, "zone"); zone != "-" {
				pods.setZone("n", zone)
			} else {
				pods.Observe(compiler.Apply([]object.Change{drawChange(t)}))
			}
			next := pods.add(pr)
			select {
			case <-f.stale:
				require.NotEqual(t, f.caller, next.caller)
			default:
				require.Equal(t, f.caller, next.caller)
			}
			pods.remove(f)
			f = next
		}
		pods.remove(f)
		require.Zero(t, pods.byPod.Len()+pods.byNamespace.Len()+pods.byNode.Len())
	})
}
