package image_test

import (
	"fmt"

	"github.com/mkgmon/mkgmon/image"
)

// Keep at most 16 images, and a gigabyte of them, mapped.
func Example() {
	const path = "../testdata/demo/demo"
	cache := image.NewCache[string, *image.File](16, 1<<30)
	defer cache.Clear()

	file, release, err := cache.Get(path, func() (*image.File, error) { return image.Open(path) })
	if err != nil {
		panic(err)
	}
	defer release()
	fmt.Println(file.ELF.Machine, file.BuildID[:8])
	// Output: EM_X86_64 a905d728
}
