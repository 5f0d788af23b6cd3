package errlist

import (
	"errors"
	"slices"
	"testing"
)

func TestEachMessageIsListedOnceInOrder(t *testing.T) {
	list := AppendNew([]error{errors.New("b")}, errors.New("a"), errors.New("b"), errors.New("a"))
	if got, want := Messages(list), []string{"b", "a"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
