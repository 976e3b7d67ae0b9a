package watch

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/pkg/object"
)

func TestQueueKeepsTheLastChangeUntilSynced(t *testing.T) {
	a, b := &object.Object{Ref: object.Ref{Name: "a"}}, &object.Object{Ref: object.Ref{Name: "b"}}
	q := NewQueue()
	q.Put(object.Added([]*object.Object{a, b})...)
	q.Put(object.Change{Ref: a.Ref})
	assert.Empty(t, q.ready, "nothing is delivered before Synced")

	q.Synced()
	batch, err := q.Next(t.Context())
	require.NoError(t, err)
	assert.ElementsMatch(t, []object.Change{{Ref: a.Ref}, {Ref: b.Ref, Object: b}}, batch.Changes)
	assert.False(t, batch.Since.IsZero())

	q.Put()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.Empty(t, q.ready, "no change is no batch")
	_, err = q.Next(ctx)
	require.ErrorIs(t, err, context.Canceled)
}
