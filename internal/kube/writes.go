package kube

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// FieldManager is the name under which the API server records the fields that xds writes.
	FieldManager = "xds"
	// WriteTimeout bounds a write, with the reads that it takes.
	WriteTimeout = 5 * time.Second

	failureReminder = 5 * time.Minute
)

// IfUnchanged are the options that delete an object only if it is still as it was read.
func IfUnchanged(o metav1.Object) metav1.DeleteOptions {
	return metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(o.GetUID()), ResourceVersion: new(o.GetResourceVersion())}}
}

// LostRace reports a failure that the next look at the object will explain.
func LostRace(err error) bool {
	return errors.Is(err, ErrOutdated) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) ||
		apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// Task is a kind of write.
type Task struct {
	// What follows "cannot" in the log, and Permission follows "grant".
	What, Permission string
}

// FailureLog logs each kind of failed write once in a while. It is safe for concurrent use.
type FailureLog struct {
	log *slog.Logger

	mu     sync.Mutex
	logged map[string]time.Time
}

// NewFailureLog returns a FailureLog that warns in log.
func NewFailureLog(log *slog.Logger) *FailureLog {
	return &FailureLog{log: log, logged: map[string]time.Time{}}
}

// Note takes the result of a write. It ignores success, a lost race, and any failure once ctx is cancelled.
func (f *FailureLog) Note(ctx context.Context, task Task, err error) {
	if err == nil || errors.Is(ctx.Err(), context.Canceled) || LostRace(err) {
		return
	}
	message := "cannot " + task.What + "; trying again"
	if apierrors.IsForbidden(err) {
		message = "cannot " + task.What + "; grant " + task.Permission + ", or pass --read-only"
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.logged[message]) > failureReminder {
		f.logged[message] = time.Now()
		f.log.WarnContext(ctx, message, "error", err)
	}
}
