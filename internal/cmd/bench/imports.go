package main

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// importCases read the large log's exports back.
func (b *bench) importCases() []benchCase {
	return []benchCase{{"Imports", b.compareImports}}
}

// compareImports shows growth by the exports of the first 5% of the time, which have about a tenth of the size.
func (b *bench) compareImports() error {
	log := b.largeLog()
	profile, err := b.profileOf(log).path()
	if err != nil {
		return err
	}
	var contenders []contender
	for _, format := range []string{"pprof", "folded"} {
		for _, part := range []string{"100%", "5%"} {
			name := "large-" + strings.TrimSuffix(part, "%") + "." + format
			export := b.scripted(name, fmt.Sprintf("mkgmon export --format %s --time ..%s -o new.data %s", format, part, profile))
			size, err := sizeOf(export)
			if err != nil {
				return err
			}
			if len(contenders) == 0 {
				contenders = append(contenders, contender{"go tool pprof -top", "go tool pprof -top " + name})
			}
			contenders = append(contenders, contender{"report " + name + ", " + humanize.Bytes(uint64(size)), "mkgmon report " + name})
		}
	}
	return b.compare(log.name, 1, contenders...)
}
