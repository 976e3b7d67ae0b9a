package auth

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	authenticationv1client "k8s.io/client-go/kubernetes/typed/authentication/v1"
)

// Audience is what a token must have been issued for.
const Audience = "xds"

const (
	// reviewTimeout includes the wait for a turn.
	reviewTimeout = 5 * time.Second
	maxReviews    = 16
	// maxUnverified bounds the streams that wait for a review with no signature that is known to be good,
	// and so what strangers can make the server hold.
	maxUnverified = 32
	verdictLife   = time.Minute
	maxVerdicts   = 1 << 14
)

// Tokens checks service-account tokens. A signature by the cluster's keys comes first, so that
// forgeries never reach the API server. A TokenReview then has the last word, if there is an answer.
type Tokens struct {
	client                authenticationv1client.AuthenticationV1Interface
	keys                  signingKeys
	reviewing, unverified *semaphore.Weighted
	// accepted holds the time of each token's last good review.
	accepted *lru.Cache[[sha256.Size]byte, time.Time]
}

// NewTokens returns Tokens that need Load.
func NewTokens(client authenticationv1client.AuthenticationV1Interface) *Tokens {
	accepted, _ := lru.New[[sha256.Size]byte, time.Time](maxVerdicts) // It fails only for a size below 1.
	return &Tokens{
		client:     client,
		accepted:   accepted,
		reviewing:  semaphore.NewWeighted(maxReviews),
		unverified: semaphore.NewWeighted(maxUnverified),
	}
}

// Load checks the permission to review tokens, and fetches the cluster's signing keys.
func (t *Tokens) Load(ctx context.Context) error {
	_, err := t.review(ctx, "permission-check")
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("no permission to check the tokens of proxies (%w); grant create on tokenreviews.authentication.k8s.io", err)
	}
	if err == nil {
		t.keys.fetch(ctx, t.client.RESTClient())
	}
	return err
}

// Run keeps the signing keys current until ctx ends.
func (t *Tokens) Run(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) { t.keys.fetch(ctx, t.client.RESTClient()) }, keyRefresh)
}

func (t *Tokens) prove(ctx context.Context, token string) (*proof, error) {
	c, verified, err := t.keys.read(token)
	if err != nil {
		return nil, err
	}
	p, err := c.proof()
	if err != nil {
		return nil, err
	}
	now, expiry := time.Now(), c.Expiry.Time()
	if expiry.Before(t.keys.cutoff(now)) {
		return nil, refuse("the token expired at %s", expiry.UTC().Format(time.RFC3339))
	}
	key := sha256.Sum256([]byte(token))
	if at, ok := t.accepted.Get(key); ok && now.Sub(at) < verdictLife {
		return p, nil
	}
	if !verified {
		if !t.unverified.TryAcquire(1) {
			return nil, status.Error(codes.Unavailable, "too many tokens are waiting for a review")
		}
		defer t.unverified.Release(1)
	}
	switch verdict, err := t.review(ctx, token); {
	case err != nil && verified:
		return p, nil
	case err != nil:
		return nil, status.Error(codes.Unavailable, "the token's signing key is unknown, and the API server gives no review")
	case !verdict.Authenticated || !slices.Contains(verdict.Audiences, Audience):
		return nil, refuse("the API server refuses the token: %.300s", verdict.Error)
	case verdict.User.Username != "system:serviceaccount:"+p.account.Namespace+":"+p.account.Name:
		// Another issuer that the cluster trusts could write any Pod into its tokens.
		return nil, refuse("the token is not a service account's")
	}
	t.accepted.Add(key, now)
	return p, nil
}

func (t *Tokens) review(ctx context.Context, token string) (authenticationv1.TokenReviewStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	if err := t.reviewing.Acquire(ctx, 1); err != nil {
		return authenticationv1.TokenReviewStatus{}, err
	}
	defer t.reviewing.Release(1)
	request := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{Audience}}}
	answer, err := t.client.TokenReviews().Create(ctx, request, metav1.CreateOptions{})
	if err != nil {
		return authenticationv1.TokenReviewStatus{}, err
	}
	return answer.Status, nil
}
