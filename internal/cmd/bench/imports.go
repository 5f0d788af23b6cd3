package main

import (
	"fmt"
	"path/filepath"
	"strings"
)

// importCases read the large log's exports back.
func (b *bench) importCases() []benchCase {
	return []benchCase{{"Imports", b.compareImports}}
}

// compareImports shows growth by the exports of a tenth of the time.
func (b *bench) compareImports() error {
	log := b.largeLog()
	profile, err := b.profileOf(log).path()
	if err != nil {
		return err
	}
	var contenders []contender
	for _, format := range []string{"pprof", "folded"} {
		for _, part := range []string{"100%", "10%"} {
			name := "large-" + strings.TrimSuffix(part, "%") + "." + format
			file, err := b.scripted(name, fmt.Sprintf("mkgmon export --format %s --time ..%s -o new.data %s", format, part, profile)).path()
			if err != nil {
				return err
			}
			if len(contenders) == 0 {
				contenders = append(contenders, contender{"go tool pprof -top", "go tool pprof -top " + file})
			}
			contenders = append(contenders, contender{"report " + filepath.Base(file), "mkgmon report " + file})
		}
	}
	return b.compare(log.name, 1, contenders...)
}
