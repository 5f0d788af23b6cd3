package debuginfo

import (
	"math"
	"slices"

	"github.com/mkgmon/mkgmon/internal/base/wire"
)

// A selection is the units that hold some addresses. The zero value is all units.
type selection struct {
	units map[uint64]bool // by offset
	// end is an offset in .debug_info that none of them goes beyond, or 0 if that is not known.
	end uint64
}

func (s selection) has(u *Unit) bool { return s.units == nil || s.units[u.start] }

// selectUnits looks up sorted addresses in .debug_aranges, and ignores ranges below lowest.
// That index often leaves units out, so it is believed only if it has every address.
func selectUnits(aranges []byte, order wire.Order, lowest uint64, vaddrs []uint64) selection {
	s, isListed := selection{units: make(map[uint64]bool)}, make([]bool, len(vaddrs))
	var offsets []uint64
	var last uint64
	for c := (wire.Cursor{Rest: aranges, Order: order}); len(c.Rest) > 0; {
		length, wordSize, lengthSize := c.Uint(4), uint64(4), uint64(4)
		if length == math.MaxUint32 {
			length, wordSize, lengthSize = c.Uint(8), 8, 12
		}
		set := wire.Cursor{Rest: c.Take(length), Order: order}
		version, unit, addrSize, segmentSize := set.Uint(2), set.Uint(wordSize), set.Uint(1), set.Uint(1)
		if version != 2 || addrSize != 4 && addrSize != 8 || segmentSize != 0 {
			return selection{}
		}
		set.Take(-(lengthSize + wordSize + 4) % (2 * addrSize)) // the pairs are aligned
		for offsets = append(offsets, unit); len(set.Rest) > 0; {
			low, size := set.Uint(addrSize), set.Uint(addrSize)
			for i, _ := slices.BinarySearch(vaddrs, low); low >= lowest && i < len(vaddrs) && vaddrs[i]-low < size; i++ {
				isListed[i], s.units[unit], last = true, true, max(last, unit)
			}
		}
	}
	if slices.Contains(isListed, false) {
		return selection{}
	}
	if later := slices.DeleteFunc(offsets, func(offset uint64) bool { return offset <= last }); len(later) > 0 {
		s.end = slices.Min(later)
	}
	return s
}
