package gmon

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// writeMapped creates a file of size zero bytes, and lets fill change them in place.
func writeMapped(path string, size int, fill func([]byte)) (err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := reserve(file, size); err != nil {
		return err
	}
	mapping, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return &os.PathError{Op: "mmap", Path: path, Err: err}
	}
	return errors.Join(guard(path, func() { fill(mapping) }), unix.Munmap(mapping))
}

var zeros [256 << 10]byte

// reserve writes the file out, so that a full disk is an error here and not a
// signal later. That works on every file system, which fallocate does not.
func reserve(file *os.File, size int) error {
	for ; size > 0; size -= len(zeros) {
		if _, err := file.Write(zeros[:min(size, len(zeros))]); err != nil {
			return err
		}
	}
	return nil
}

// guard runs access, and turns a fault on the mapped file into an error. It can
// still happen: the file may shrink, or a copy-on-write disk may fill.
func guard(path string, access func()) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if _, isFault := cause.(interface{ Addr() uintptr }); isFault {
			err = fmt.Errorf("%s: the disk filled up, or the file shrank, while it was in use", path)
		} else if cause != nil {
			panic(cause)
		}
	}()
	access()
	return nil
}
