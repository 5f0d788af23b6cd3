package profile

import "github.com/mkgmon/mkgmon/internal/profile/symtab"

// rankNamesakes takes the functions that are used, by their index in the table and as a list.
func rankNamesakes(table *symtab.Table, byIndex, used []*Function) {
	counts := make(map[string]int, len(used))
	var mayBeUsed [1 << 16]bool // few of a table's names are, and hashing them all is slow
	for _, f := range used {
		counts[f.Name], mayBeUsed[glanceAt(f.Name)] = 0, true
	}
	for i, symbol := range table.Funcs {
		if !mayBeUsed[glanceAt(symbol.Name)] {
			continue
		}
		if count, ok := counts[symbol.Name]; ok {
			counts[symbol.Name] = count + 1
			if f := byIndex[i]; f != nil {
				f.Namesake = count + 1
			}
		}
	}
	for _, f := range used {
		if counts[f.Name] == 1 {
			f.Namesake = 0
		}
	}
}

// glanceAt is a hash of a name's length and three of its bytes.
func glanceAt(name string) uint16 {
	n := len(name)
	if n == 0 {
		return 0
	}
	const golden = 0x9e3779b1
	return uint16((uint32(n)<<24 | uint32(name[n/4])<<16 | uint32(name[n/2])<<8 | uint32(name[n-1])) * golden >> 16)
}
