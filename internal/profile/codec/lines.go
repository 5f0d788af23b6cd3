package codec

import (
	"maps"
	"slices"

	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// Neighbouring locations mostly differ in their innermost line number only, so
// each gives how many outer lines it shares with the one before, and the rest.
// A line is a site (a function and a file) and a distance from the number that
// the site last had.
const (
	columnShapes     = iota // lines shared, lines added
	columnSites             // 0: the site last seen at this depth; 1: a new one; else its index + 2
	columnNumbers           // line numbers
	columnNames             // new sites: the function, the file, and the origin's file; see textCoder
	columnFunctions         // see encodeOrigins
	columnStartLines        // of new sites, then of functions
	lineColumns

	maxInlineDepth = 1 << 10
)

// A site is a Line without its number.
type site struct {
	inlined, file string
	origin        profile.Origin
}

// lineState is what both ends of the coding remember.
type lineState struct {
	sites       []site
	lastNumbers []uint32 // by site
	siteAtDepth [maxInlineDepth]int
}

func (s *lineState) addSite(at site) int {
	s.sites, s.lastNumbers = append(s.sites, at), append(s.lastNumbers, at.origin.StartLine)
	return len(s.sites) - 1
}

// outer returns the line at a depth counted from the outermost.
func outer(lines []profile.Line, depth int) *profile.Line { return &lines[len(lines)-1-depth] }

func encodeLines(p *profile.Profile) []byte {
	var (
		columns  [lineColumns]wire.Writer
		state    lineState
		texts    textCoder
		previous []profile.Line
	)
	indexes := make(map[site]int)
	for i := range p.Locations {
		lines := p.Locations[i].Lines
		lines = lines[max(0, len(lines)-maxInlineDepth):]
		shared := 0
		for shared < min(len(lines), len(previous)) && *outer(lines, shared) == *outer(previous, shared) {
			shared++
		}
		columns[columnShapes].Len(shared)
		columns[columnShapes].Len(len(lines) - shared)
		for depth := shared; depth < len(lines); depth++ {
			line := outer(lines, depth)
			at, index := site{line.Inlined, line.File, line.Origin}, state.siteAtDepth[depth]
			if index < len(state.sites) && state.sites[index] == at {
				columns[columnSites].Len(0)
			} else if known, ok := indexes[at]; ok {
				index = known
				columns[columnSites].Len(index + 2)
			} else {
				index = state.addSite(at)
				indexes[at] = index
				columns[columnSites].Len(1)
				texts.write(&columns[columnNames], at.inlined)
				texts.write(&columns[columnNames], at.file)
				texts.write(&columns[columnNames], at.origin.File)
				columns[columnStartLines].Uint(uint64(at.origin.StartLine))
			}
			columns[columnNumbers].Int(int64(line.Number) - int64(state.lastNumbers[index]))
			state.siteAtDepth[depth], state.lastNumbers[index] = index, line.Number
		}
		previous = lines
	}
	encodeOrigins(&columns, &texts, p.Images)
	return packColumns(nil, columns[:])
}

func decodeLines(p *profile.Profile, files Files) error {
	var (
		columns  [lineColumns]wire.Reader
		state    lineState
		texts    textCoder
		previous []profile.Line
	)
	stored := columns[:]
	if files.isVersion1() {
		stored = columns[:lineColumnsInVersion1]
	}
	if err := readColumns(files.Lines, stored); err != nil {
		return err
	}
	for i := range p.Locations {
		shared := columns[columnShapes].Index(len(previous) + 1)
		added := columns[columnShapes].Index(min(maxInlineDepth-shared, columns[columnSites].Left()) + 1)
		lines := previous[len(previous)-shared:]
		if added > 0 {
			lines = slices.Concat(make([]profile.Line, added), lines)
		}
		for depth := shared; depth < len(lines); depth++ {
			index := state.siteAtDepth[depth]
			if code := columns[columnSites].Index(len(state.sites) + 2); code > 1 {
				index = code - 2
			} else if code == 1 {
				at := site{inlined: texts.read(&columns[columnNames]), file: texts.read(&columns[columnNames])}
				if !files.isVersion1() {
					at.origin = profile.Origin{File: texts.read(&columns[columnNames]), StartLine: uint32(columns[columnStartLines].Uint())}
				}
				index = state.addSite(at)
			} else if len(state.sites) == 0 {
				return wire.ErrMalformed
			}
			state.siteAtDepth[depth] = index
			state.lastNumbers[index] += uint32(columns[columnNumbers].Int())
			at := &state.sites[index]
			*outer(lines, depth) = profile.Line{Inlined: at.inlined, File: at.file, Number: state.lastNumbers[index], Origin: at.origin}
		}
		previous = lines
		if len(lines) > 0 {
			p.Locations[i].Lines = lines
		}
	}
	if !files.isVersion1() {
		decodeOrigins(&columns, &texts, p.Images)
	}
	return columnsErr(stored)
}

// encodeOrigins writes, after the lines, where each image's functions are
// declared. They share the lines' texts, which have most of their files already.
func encodeOrigins(columns *[lineColumns]wire.Writer, texts *textCoder, images []*profile.Image) {
	for _, img := range images {
		columns[columnFunctions].Len(len(img.Origins))
		var lastVaddr uint64
		var last profile.Origin
		for _, vaddr := range slices.Sorted(maps.Keys(img.Origins)) {
			origin := img.Origins[vaddr]
			columns[columnFunctions].Uint(vaddr - lastVaddr)
			texts.write(&columns[columnNames], origin.File)
			if origin.File != last.File {
				last.StartLine = 0
			}
			columns[columnStartLines].Int(int64(origin.StartLine) - int64(last.StartLine))
			lastVaddr, last = vaddr, origin
		}
	}
}

func decodeOrigins(columns *[lineColumns]wire.Reader, texts *textCoder, images []*profile.Image) {
	for _, img := range images {
		img.Origins = make(map[uint64]profile.Origin)
		var vaddr uint64
		var origin profile.Origin
		for n := columns[columnFunctions].Len(); n > 0 && columns[columnNames].Err() == nil; n-- {
			vaddr += columns[columnFunctions].Uint()
			if file := texts.read(&columns[columnNames]); file != origin.File {
				origin = profile.Origin{File: file}
			}
			origin.StartLine += uint32(columns[columnStartLines].Int())
			img.Origins[vaddr] = origin
		}
	}
}

// A textCoder spells a string out once, after a 0, and then gives its number.
type textCoder struct {
	numbers map[string]int
	texts   []string
}

func (c *textCoder) write(w *wire.Writer, text string) {
	number := c.numbers[text]
	w.Len(number)
	if number == 0 {
		if c.numbers == nil {
			c.numbers = make(map[string]int)
		}
		c.numbers[text] = len(c.numbers) + 1
		w.Text(text)
	}
}

func (c *textCoder) read(r *wire.Reader) string {
	if number := r.Index(len(c.texts) + 1); number > 0 {
		return c.texts[number-1]
	}
	c.texts = append(c.texts, r.Text())
	return c.texts[len(c.texts)-1]
}
