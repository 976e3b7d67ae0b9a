package worklist

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheLatestUrgentItemGoesFirst(t *testing.T) {
	var l List[string]
	for _, item := range []string{"a", "b", "edited", "withdrawn", "a"} {
		l.Add(item, false)
	}
	l.Add("new", true)
	l.Add("edited", true)
	l.Add("new", false)
	l.Remove("withdrawn")
	l.Remove("absent")
	var order []string
	for l.Len() > 0 {
		order = append(order, l.First())
		l.Remove(l.First())
	}
	assert.Equal(t, []string{"edited", "new", "a", "b"}, order)
}
