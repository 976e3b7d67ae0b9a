package mesh

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/internal/tree"
	"github.com/routeset/xds/pkg/object"
)

// declared is an object of a front end, with what it declares. It is immutable.
type declared struct {
	Declaration
	object   *object.Object
	frontEnd FrontEnd
}

func (d *declared) lower(r *Resolver) []LoweredRule {
	rules := d.frontEnd.Lower(d.object, r)
	for i := range rules {
		rules[i].Index = i
	}
	return rules
}

// Declaration returns what the object that a host's RulesFrom names declares. It is zero if there is no such object.
func (m *Model) Declaration(h *Host) Declaration {
	if d := m.hosts.Get(h.ID.String()).rules; d != nil {
		return d.Declaration
	}
	return Declaration{}
}

// Lowered returns a host's rules with their destinations as they were named. The model keeps only what those
// resolve to, so each call runs the front end again.
func (m *Model) Lowered(h *Host) []LoweredRule {
	if d := m.hosts.Get(h.ID.String()).rules; d != nil {
		return d.lower(&Resolver{model: m, quiet: true})
	}
	return nil
}

// rank is the place of a kind's front end among the compiler's, or -1 if it has none.
func (c *Compiler) rank(kind object.Kind) int {
	return slices.IndexFunc(c.frontEnds, func(f FrontEnd) bool { return f.Kind() == kind })
}

// declaration returns the declaration that has a host, or nil.
func (c *Compiler) declaration(id ID) *declared {
	if rivals := c.declarations[id]; len(rivals) > 0 {
		return rivals[0]
	}
	return nil
}

// storeDeclaration records a change to an object of a front end.
func (c *Compiler) storeDeclaration(frontEnd FrontEnd, change object.Change, work *stale) {
	if old := c.objects[change.Ref]; old != nil {
		// Compiling it again would leave two copies of its host, as the cache keeps the first.
		if object.OnlyStatusDiffers(old, change.Object) {
			return
		}
		id := frontEnd.Declare(old).Host
		c.declarations[id] = tree.DeleteSorted(c.declarations[id], &declared{object: old}, c.precedence)
		work.declarations.add(id)
		delete(c.objects, change.Ref)
		if id != IDOf(change.Ref) {
			c.setOtherName(change.Ref, nil)
		}
	}
	if o := change.Object; o != nil {
		d := &declared{Declaration: frontEnd.Declare(o), object: o, frontEnd: frontEnd}
		c.declarations[d.Host] = tree.InsertSorted(c.declarations[d.Host], d, c.precedence)
		work.declarations.add(d.Host)
		c.objects[change.Ref] = o
		if d.Host != IDOf(change.Ref) {
			c.setOtherName(change.Ref, o)
		}
	}
}

// setOtherName sets an entry of Model.otherNames, or deletes it if o is nil.
func (c *Compiler) setOtherName(ref object.Ref, o *object.Object) {
	edit := c.model.otherNames.Edit()
	if o == nil {
		edit.Delete(ref.String())
	} else {
		edit.Set(ref.String(), o)
	}
	c.model.otherNames = edit.Done()
}

// precedence orders the objects that declare one host: by front end, and then by namespace and name.
func (c *Compiler) precedence(a, b *declared) int {
	return cmp.Or(cmp.Compare(c.rank(a.object.Kind), c.rank(b.object.Kind)), a.object.Compare(b.object.Ref))
}

// redeclare marks what depends on the hosts whose declarations have changed.
func (c *Compiler) redeclare(work *stale) {
	for id := range work.declarations {
		if len(c.declarations[id]) == 0 {
			delete(c.declarations, id)
		}
		c.touchName(id, work)
		c.claimDomains(id, work)
	}
}

// reportRivals reports the objects that declare the host and do not get it.
func (b *builder) reportRivals() {
	rivals := b.compiler.declarations[b.host.ID]
	for _, loser := range rivals[min(1, len(rivals)):] {
		b.report(loser.object, v1beta1.Problem{
			Code: "name-claimed", Field: loser.RulesField,
			Cause: fmt.Sprintf("the host %s already has the rules of %s", b.host.Hostname(), rivals[0].object.Ref),
			Fix:   "keep the rules of one host in one object",
		})
	}
}
