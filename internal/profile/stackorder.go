package profile

import "math/rand/v2"

// orderedStacks shows stacks in the order of a list of their indexes.
type orderedStacks struct {
	stacks []Stack
	order  []sortItem
}

type sortItem struct {
	key   uint32 // of the level being sorted
	index uint32
}

// inOrder sorts as compareStacks does. Stacks share most of their outer frames,
// which a comparison sort would read again and again. This is Bentley and
// Sedgewick's multikey quicksort, which deals with one level at a time.
func inOrder(stacks []Stack) orderedStacks {
	o := orderedStacks{stacks, make([]sortItem, len(stacks))}
	for i := range stacks {
		o.order[i] = sortItem{stacks[i].Comm + 1, uint32(i)}
	}
	o.sort(o.order, 0)
	return o
}

// sort takes items whose keys are set, and that agree before the level of those.
// next is the frame that breaks ties.
func (o orderedStacks) sort(items []sortItem, next int) {
	const ended = 0
	for len(items) > 1 {
		pivot := items[rand.IntN(len(items))].key // the order does not depend on it, only the time
		less := partition(items, pivot)
		equal := partition(items[less:], pivot+1)
		o.sort(items[:less], next)
		o.sort(items[less+equal:], next)
		if items = items[less : less+equal]; pivot == ended || equal == 1 {
			return
		}
		for i := range items {
			if frames := o.stacks[items[i].index].Frames; next < len(frames) {
				items[i].key = uint32(frames[next]) + 1
			} else {
				items[i].key = ended
			}
		}
		next++
	}
}

// partition moves the items below limit to the front, and counts them. It has
// no branch that depends on the keys, since none could be predicted.
func partition(items []sortItem, limit uint32) (below int) {
	for i, item := range items {
		items[i], items[below] = items[below], item
		below += int((uint64(item.key) - uint64(limit)) >> 63)
	}
	return below
}

func (o orderedStacks) Each(visit func(Stack)) error {
	for _, item := range o.order {
		visit(o.stacks[item.index])
	}
	return nil
}
