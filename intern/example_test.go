package intern_test

import (
	"fmt"

	"github.com/mkgmon/mkgmon/intern"
)

func Example() {
	var names intern.Table
	for _, name := range []string{"cc1", "as", "cc1"} {
		fmt.Println(name, names.ID([]byte(name)))
	}
	fmt.Println(names.Len(), names.String(1))
	// Output:
	// cc1 0
	// as 1
	// cc1 0
	// 2 as
}
