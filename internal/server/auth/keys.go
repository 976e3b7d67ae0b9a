package auth

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"k8s.io/client-go/rest"

	"github.com/routeset/xds/pkg/mesh"
)

const (
	keyRefresh = 30 * time.Second
	// maxOutage is how long a token may outlive its expiry while the API server, which alone can replace it, is down.
	maxOutage = 24 * time.Hour
)

var algorithms = []jose.SignatureAlgorithm{jose.RS256, jose.ES256, jose.ES384, jose.ES512}

// signingKeys are the public keys with which the cluster signs tokens. They are safe for concurrent use.
type signingKeys struct {
	mu      sync.Mutex
	set     jose.JSONWebKeySet
	fetched time.Time
	failing bool
}

// fetch keeps the last keys if it fails. By default every service account may read them.
func (k *signingKeys) fetch(ctx context.Context, client rest.Interface) {
	var set jose.JSONWebKeySet
	text, err := client.Get().AbsPath("/openid/v1/jwks").SetHeader("Accept", "application/jwk-set+json").Timeout(reviewTimeout).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(text, &set)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if err == nil {
		k.set, k.fetched = set, time.Now()
	} else if k.fetched.IsZero() && !k.failing && ctx.Err() == nil {
		slog.Warn("cannot read /openid/v1/jwks; without these keys, proxies cannot reconnect while the API server is down", "cause", err)
	}
	k.failing = err != nil
}

// cutoff is the time before which an expiry counts. It stands still during an outage.
func (k *signingKeys) cutoff(now time.Time) time.Time {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.failing && now.Sub(k.fetched) < maxOutage {
		return k.fetched
	}
	return now
}

// read decodes a token. Verified is false if its key is unknown, as it is just after the cluster gets a new one.
func (k *signingKeys) read(token string) (c claims, verified bool, err error) {
	parsed, err := jwt.ParseSigned(token, algorithms)
	if err == nil {
		err = parsed.UnsafeClaimsWithoutVerification(&c)
	}
	if err != nil {
		return c, false, refuse("the token is not a service-account token")
	}
	k.mu.Lock()
	keys := k.set.Key(parsed.Headers[0].KeyID)
	k.mu.Unlock()
	if len(keys) > 0 && parsed.Claims(keys[0]) != nil {
		return c, false, refuse("the token's signature is wrong")
	}
	return c, len(keys) > 0, nil
}

// claims are the content of a service-account token.
type claims struct {
	jwt.Claims
	Kubernetes struct {
		Namespace string    `json:"namespace"`
		Account   reference `json:"serviceaccount"`
		Pod       reference `json:"pod"`
	} `json:"kubernetes.io"`
}

type reference struct {
	Name string `json:"name"`
	UID  string `json:"uid"`
}

func (c claims) proof() (*proof, error) {
	k := c.Kubernetes
	switch {
	case !c.Audience.Contains(Audience):
		return nil, refuse("the token's audience is not %q; project one with that audience", Audience)
	case k.Pod.UID == "":
		return nil, refuse("the token is not bound to a Pod; use a projected one")
	}
	return &proof{
		account: mesh.ID{Namespace: k.Namespace, Name: k.Account.Name},
		pod:     mesh.ID{Namespace: k.Namespace, Name: k.Pod.Name}, podUID: k.Pod.UID,
	}, nil
}
