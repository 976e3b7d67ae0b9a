package watch

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/manifest"
	"github.com/routeset/xds/pkg/object"
)

// Tests set the delays that must not end to an hour, so that none depends on speed.
var (
	neverWait   = reloadDelays{write: time.Hour, settle: time.Hour, rescan: time.Hour}
	neverSettle = reloadDelays{write: time.Millisecond, settle: time.Hour, rescan: time.Hour}
	barelyWait  = reloadDelays{write: time.Millisecond, settle: 20 * time.Millisecond, rescan: time.Hour}
)

// ruleFile writes a RouteSet for each NAME=SERVICE.
func ruleFile(specs ...string) string {
	var b strings.Builder
	for _, spec := range specs {
		name, to, _ := strings.Cut(spec, "=")
		fmt.Fprintf(&b, "---\napiVersion: rio.cattle.io/v1beta1\nkind: RouteSet\nmetadata: {name: %s}\n"+
			"spec:\n  routes:\n  - to: [{service: %q}]\n", name, to)
	}
	return b.String()
}

type filesRig struct {
	*testing.T
	dir     string
	queue   *Queue
	refused chan []diag.Diagnostic
	objects map[string]*object.Object
	probes  int
}

func newFilesRig(t *testing.T) *filesRig {
	t.Helper()
	t.Parallel()
	return &filesRig{
		T:       t,
		dir:     filepath.Join(t.TempDir(), "config"),
		queue:   NewQueue(),
		refused: make(chan []diag.Diagnostic, 100),
		objects: map[string]*object.Object{},
	}
}

func (r *filesRig) start(delays reloadDelays, want ...string) {
	r.Helper()
	f := Files{
		Paths:   []string{r.dir},
		Log:     slog.New(slog.DiscardHandler),
		Refused: func(all []diag.Diagnostic) { r.refused <- all },
		delays:  delays,
	}
	done := make(chan error)
	go func() { done <- f.Run(r.Context(), r.queue) }()
	r.Cleanup(func() { assert.NoError(r, <-done) })
	r.expect(want...)
}

func (r *filesRig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *filesRig) write(name, text string) {
	require.NoError(r, os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	require.NoError(r, os.WriteFile(r.path(name), []byte(text), 0o600))
}

func (r *filesRig) rename(from, to string) { require.NoError(r, os.Rename(r.path(from), r.path(to))) }

func (r *filesRig) replace(name, text string) {
	r.write("../next", text)
	r.rename("../next", name)
}

// expect checks the next batch. A deletion is written -NAME.
func (r *filesRig) expect(want ...string) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), 30*time.Second)
	defer cancel()
	var got []string
	for len(got) == 0 {
		batch, err := r.queue.Next(ctx)
		require.NoError(r, err, "waiting for %v", want)
		batch.Published()
		for _, c := range batch.Changes {
			r.objects[c.Name] = c.Object
			if c.Object == nil {
				got = append(got, "-"+c.Name)
			} else if set, ok := c.Object.Value.(*v1beta1.RouteSet); ok && len(set.Spec.Routes) > 0 {
				got = append(got, c.Name+"="+set.Spec.Routes[0].To[0].Service)
			} else {
				got = append(got, c.Name+" without rules")
			}
		}
	}
	require.ElementsMatch(r, want, got)
}

// expectNothing shows that the edits so far have been seen and changed nothing, by making later ones.
func (r *filesRig) expectNothing() {
	r.Helper()
	for range 3 {
		r.probes++
		probe := fmt.Sprintf("probe%d=x", r.probes)
		r.replace(probe+".yaml", ruleFile(probe))
		r.expect(probe)
		time.Sleep(5 * time.Millisecond)
	}
}

func (r *filesRig) expectRefused(codes ...string) {
	r.Helper()
	for deadline := time.After(30 * time.Second); ; {
		select {
		case all := <-r.refused:
			if slices.EqualFunc(all, codes, func(d diag.Diagnostic, code string) bool { return d.Code == code }) {
				return
			}
		case <-deadline:
			r.Fatalf("the refusals never became %v", codes)
		}
	}
}

func TestFilesRenameIsImmediateAndPutsOnlyChanges(t *testing.T) {
	r := newFilesRig(t)
	r.write("a.yaml", ruleFile("a=x", "b=x", "c=x"))
	r.start(neverWait, "a=x", "b=x", "c=x")
	r.replace("a.yaml", ruleFile("new=x", "a=y", "b=x", "c=x"))
	r.expect("new=x", "a=y")
	assert.Equal(t, 19, r.objects["b"].Locate("spec").Line)

	// A finding may now hold b's position, so b is put again when it moves.
	r.replace("a.yaml", "# moved\n"+ruleFile("new=x", "a=y", "b=x", "c=x"))
	r.expect("b=x")
	assert.Equal(t, 27, r.objects["c"].Locate("spec").Line)
}

func TestFilesRenameDoesNotWaitForItsRemovals(t *testing.T) {
	r := newFilesRig(t)
	r.write("a.yaml", ruleFile("a=x", "old=x"))
	r.start(neverWait, "a=x", "old=x")
	r.replace("a.yaml", ruleFile("a=y", "new=x"))
	r.expect("a=y", "new=x")
	r.expectNothing()
}

func TestFilesHalfWritten(t *testing.T) {
	r := newFilesRig(t)
	r.write("a.yaml", ruleFile("a=x", "b=x"))
	r.start(neverSettle, "a=x", "b=x")
	whole := ruleFile("a=y", "b=y")
	for _, cut := range []int{0, len(whole) / 2, strings.LastIndex(whole, "spec:"), len(whole) - 3} {
		r.write("a.yaml", whole[:cut])
		time.Sleep(20 * time.Millisecond)
	}
	r.write("a.yaml", whole)
	r.expect("a=y", "b=y")
}

func TestFilesEditorSwap(t *testing.T) {
	r := newFilesRig(t)
	r.write("a.yaml", ruleFile("a=x", "b=x"))
	r.start(neverSettle, "a=x", "b=x")
	r.rename("a.yaml", "a.yaml~")
	time.Sleep(20 * time.Millisecond)
	r.write("a.yaml", ruleFile("a=y", "b=x"))
	r.expect("a=y")
}

func TestFilesEditorSavesATypo(t *testing.T) {
	r := newFilesRig(t)
	r.write("a.yaml", ruleFile("a=x", "b=x"))
	r.start(barelyWait, "a=x", "b=x")
	r.rename("a.yaml", "a.yaml~")
	r.expectRefused("unreadable-file")
	r.write("a.yaml", "{")
	r.expectRefused("syntax")
	time.Sleep(5 * barelyWait.settle)
	r.expectNothing()
}

// Git unlinks each file and writes it anew. The shorter one may be half written, and the other must not go ahead of it.
func TestFilesCheckoutIsOneBatch(t *testing.T) {
	r := newFilesRig(t)
	r.write("a.yaml", ruleFile("a=x")+"# a comment\n")
	r.write("b.yaml", ruleFile("b=x"))
	r.start(reloadDelays{write: time.Millisecond, settle: 2 * time.Second, rescan: time.Hour}, "a=x", "b=x")
	for _, name := range []string{"a", "b"} {
		require.NoError(t, os.Remove(r.path(name+".yaml")))
		r.write(name+".yaml", ruleFile(name+"=y"))
		time.Sleep(20 * time.Millisecond)
	}
	r.expect("a=y", "b=y")
}

func TestFilesOfAPathThatGoesAwayStay(t *testing.T) {
	for name, takeAway := range map[string]func(r *filesRig){
		"renamed": func(r *filesRig) { r.rename(".", "../away") },
		"unmounted": func(r *filesRig) {
			r.rename(".", "../away")
			require.NoError(r, os.Mkdir(r.dir, 0o700))
		},
		"removed": func(r *filesRig) { require.NoError(r, os.RemoveAll(r.dir)) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newFilesRig(t)
			r.write("a.yaml", ruleFile("a=x"))
			r.write("sub/b.yaml", ruleFile("b=x"))
			delays := reloadDelays{write: time.Millisecond, settle: 500 * time.Millisecond, rescan: 10 * time.Millisecond}
			r.start(delays, "a=x", "b=x")
			takeAway(r)
			r.expectRefused("unreadable-file")
			time.Sleep(2 * delays.settle)

			// What the path lacks on its return goes only later.
			r.write("a.yaml", ruleFile("a=y"))
			r.expect("a=y")
			r.expectRefused()
			r.expect("-b")
		})
	}
}

func TestFilesSlowCopyRemovesNothing(t *testing.T) {
	dir, start := t.TempDir(), time.Now()
	set := &fileSet{Files: Files{delays: defaultReloadDelays}, served: map[object.Ref]*servedObject{}}
	reloadAfter := func(seconds int) []object.Change {
		inputs, err := manifest.Finder{}.Find([]string{dir})
		require.NoError(t, err)
		now := start.Add(time.Duration(seconds) * time.Second)
		set.read(inputs, nil, now)
		batch, whole := set.reload(now.Add(set.delays.write))
		require.True(t, whole)
		return batch.Changes
	}
	write := func(i int) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), []byte(ruleFile(fmt.Sprint("r", i, "=x"))), 0o600))
	}
	const count = 10
	for i := range count {
		write(i)
	}
	require.Len(t, reloadAfter(0), count)
	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.Empty(t, reloadAfter(1))
	for i := range count - 1 {
		write(i)
		require.Empty(t, reloadAfter(60+i), "with %d files back", i+1)
	}
	assert.Equal(t, []object.Change{{Ref: object.Ref{Kind: object.RouteSet, Namespace: "default", Name: "r9"}}}, reloadAfter(61+count))
}

func TestFilesSyncSeesAnEditThatGaveNoEvent(t *testing.T) {
	r := newFilesRig(t)
	r.write("a.yaml", ruleFile("a=x"))
	// A write through a hard link elsewhere gives no event in the folder.
	elsewhere := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Link(r.path("a.yaml"), elsewhere))
	r.start(barelyWait, "a=x")
	require.NoError(t, os.WriteFile(elsewhere, []byte(ruleFile("a=longer")), 0o600))

	synced := make(chan error)
	go func() { synced <- r.queue.Sync(t.Context()) }()
	var changes []object.Change
	for {
		batch, err := r.queue.Next(t.Context())
		require.NoError(t, err)
		changes = append(changes, batch.Changes...)
		if len(batch.confirmed) > 0 {
			batch.Published()
			break
		}
	}
	require.NoError(t, <-synced)
	assert.Len(t, changes, 1)
}

func TestFilesConfigMapSwap(t *testing.T) {
	r := newFilesRig(t)
	publish := func(version string) {
		r.write(".."+version+"/a.yaml", ruleFile("a="+version))
		r.write(".."+version+"/b.yaml", ruleFile("b="+version))
		require.NoError(t, os.Symlink(".."+version, r.path("..data_tmp")))
	}
	publish("v1")
	r.rename("..data_tmp", "..data")
	for _, name := range []string{"a.yaml", "b.yaml"} {
		require.NoError(t, os.Symlink("..data/"+name, r.path(name)))
	}
	r.start(neverWait, "a=v1", "b=v1")
	for i := 2; i < 30; i++ {
		version := fmt.Sprint("v", i)
		publish(version)
		r.rename("..data_tmp", "..data")
		require.NoError(t, os.RemoveAll(r.path(fmt.Sprint("..v", i-1))))
		r.expect("a="+version, "b="+version)
	}
}

func TestFilesDirectoryReplaced(t *testing.T) {
	r := newFilesRig(t)
	r.write("sub/a.yaml", ruleFile("a=x", "b=x"))
	r.start(neverSettle, "a=x", "b=x")
	r.write("../new/sub/a.yaml", ruleFile("a=y", "b=x"))
	r.rename(".", "../old")
	time.Sleep(20 * time.Millisecond)
	r.rename("../new", ".")
	r.expect("a=y")
	r.replace("sub/a.yaml", ruleFile("a=z", "b=x"))
	r.expect("a=z")
	r.write("sub/deep/er/c.yaml", ruleFile("c=x"))
	r.expect("c=x")
}

func TestFilesObjectMoves(t *testing.T) {
	r := newFilesRig(t)
	r.write("a.yaml", ruleFile("a=x", "moving=x"))
	r.write("b.yaml", ruleFile("b=x"))
	r.start(neverWait, "a=x", "b=x", "moving=x")
	r.replace("a.yaml", ruleFile("a=x"))
	time.Sleep(20 * time.Millisecond)
	r.replace("b.yaml", ruleFile("b=x", "moving=y"))
	r.expect("moving=y")

	r.replace("a.yaml", ruleFile("a=x", "moving=z"))
	r.expectRefused("duplicate-object")
	r.replace("b.yaml", ruleFile("b=x"))
	r.expect("moving=z")
	r.expectRefused()
	assert.Equal(t, r.path("a.yaml"), r.objects["moving"].Locate("").File)
}

func TestFilesRemovalsTakeEffect(t *testing.T) {
	r := newFilesRig(t)
	r.write("a.yaml", ruleFile("a=x", "b=x"))
	r.write("c.yaml", ruleFile("c=x"))
	r.start(barelyWait, "a=x", "b=x", "c=x")
	r.replace("a.yaml", ruleFile("a=x"))
	r.expect("-b")
	r.write("a.yaml", "")
	r.expect("-a")
	require.NoError(t, os.Remove(r.path("c.yaml")))
	r.expect("-c")
	r.write("c.yaml", ruleFile("c=y"))
	r.expect("c=y")
}

func TestFilesInvalidKeepsLastGood(t *testing.T) {
	r := newFilesRig(t)
	r.write("a.yaml", ruleFile("a=x", "b=x"))
	r.start(barelyWait, "a=x", "b=x")
	r.replace("a.yaml", ruleFile("a=y")+"    timeot: 1\n")
	r.expectRefused("unknown-field")
	r.expectNothing()
	r.replace("a.yaml", ruleFile("a=y", "b=x"))
	r.expect("a=y")
	r.expectRefused()
}

func TestFilesFirstLoadFails(t *testing.T) {
	run := func(path, stdin string) error {
		return Files{Paths: []string{path}, Options: manifest.Options{Stdin: strings.NewReader(stdin)}}.Run(t.Context(), NewQueue())
	}
	var invalid *InvalidError
	require.ErrorAs(t, run("-", ruleFile("a=x", "a=x")+"    timeot: 1\n"), &invalid)
	assert.Regexp(t, `<stdin>:11:12: invalid\[duplicate-object\].*\n<stdin>:15:5: invalid\[unknown-field\]`, invalid.Error())
	require.ErrorIs(t, run(filepath.Join(t.TempDir(), "none"), ""), os.ErrNotExist)
}

func TestFilesStdinStaysThroughRescans(t *testing.T) {
	r := newFilesRig(t)
	r.write("b.yaml", ruleFile("b=x"))
	r.write("empty.yaml", "")
	f := Files{
		Paths:   []string{"-", r.dir},
		Options: manifest.Options{Stdin: strings.NewReader(ruleFile("a=x"))},
		Log:     slog.New(slog.DiscardHandler),
		delays:  barelyWait,
	}
	go func() { _ = f.Run(t.Context(), r.queue) }()
	r.expect("a=x", "b=x")
	require.NoError(t, os.Remove(r.path("b.yaml")))
	r.expect("-b")
	r.expectNothing()
}
