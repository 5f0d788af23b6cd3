package locate

import (
	"encoding/binary"
	"errors"
	"fmt"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// mockHost returns a folder that stands for a machine which runs kernel 0a0b0c0d, with one module.
func mockHost(t *testing.T) string {
	note := func(id string) []byte {
		header, _ := binary.Append(nil, binary.NativeEndian, []uint32{4, uint32(len(id)), 3})
		return append(header, "GNU\x00"+id...)
	}
	root := t.TempDir()
	testenv.WriteFile(t, root, "sys/kernel/notes", note("\x0a\x0b\x0c\x0d"))
	testenv.WriteFile(t, root, "sys/module/snd_pcm/notes/.note.gnu.build-id", note("\x01\x02\x03\x04"))
	testenv.WriteFile(t, root, "proc/sys/kernel/osrelease", []byte("6.1.0\n"))
	testenv.WriteFile(t, root, "proc/kallsyms", []byte("ffffffff9a000000 T _text\n"))
	return root
}

func TestTheRunningKernelNamesOnlyItsOwnLogs(t *testing.T) {
	l := newLocator(t, Options{hostRoot: mockHost(t), Sysroot: t.TempDir()})
	kernel, module := image.KernelIdentity(""), image.ModuleIdentity("/lib/snd-pcm.ko")
	same, twin := Origin{Host: "here", KernelID: "0a0b0c0d"}, Origin{Host: "web1", KernelID: "0a0b0c0d"}
	for name, c := range map[string]struct {
		request Request
		want    string
	}{
		"the same ID":                    {Request{Identity: kernel, Origin: same, TableIDs: []string{same.KernelID}}, "verified 0a0b0c0d true"},
		"another ID":                     {Request{Identity: kernel, Origin: Origin{KernelID: "ffff", Release: "6.1.0"}}, "missing  false"},
		"the same release and boot":      {Request{Identity: kernel, Origin: Origin{Host: "here", Release: "6.1.0", KernelRef: "_text", KernelRefAddr: 0xffffffff9a000000}}, "unverified 0a0b0c0d true"},
		"another boot":                   {Request{Identity: kernel, Origin: Origin{Host: "here", Release: "6.1.0", KernelRef: "_text", KernelRefAddr: 0xffffffff81000000}}, "missing  false"},
		"a module without an ID":         {Request{Identity: module, Origin: same}, "unverified 01020304 true"},
		"the loaded module":              {Request{Identity: module, Origin: same, TableIDs: []string{"01020304"}}, "verified 01020304 true"},
		"another host, the same ID":      {Request{Identity: kernel, Origin: twin, TableIDs: []string{twin.KernelID}}, "verified 0a0b0c0d true"},
		"another host, the same release": {Request{Identity: kernel, Origin: Origin{Host: "web1", Release: "6.1.0", KernelRef: "_text", KernelRefAddr: 0xffffffff9a000000}}, "missing  false"},
		"its module without an ID":       {Request{Identity: module, Origin: twin}, "missing  false"},
		"its module with the ID":         {Request{Identity: module, Origin: twin, TableIDs: []string{"01020304"}}, "verified 01020304 true"},
		"a module loaded anew":           {Request{Identity: module, Origin: same, TableIDs: []string{"ffff"}}, "mismatch ffff false"},
	} {
		c.request.System = "linux"
		found := l.Find(t.Context(), c.request)
		testenv.Equal(t, name, fmt.Sprintf("%v %s %v", found.Status, found.BuildID, found.Kallsyms != ""), c.want)
	}
}

func TestTheKernelMayBeGivenAsASystemMapButNotAsAVmlinuz(t *testing.T) {
	dir := t.TempDir()
	systemMap := testenv.WriteFile(t, dir, "boot/System.map-6.1.0", []byte("c0008000 T _text\r\n"))
	testenv.WriteFile(t, dir, "boot/System.map-6.2.0", []byte("c0008000 T _stext\n"))
	for kernel, want := range map[string]string{
		systemMap: systemMap, dir + "/boot": systemMap,
		testenv.WriteFile(t, dir, "vmlinuz-6.1.0", []byte("\x1f\x8b")):               "",
		testenv.WriteFile(t, dir, "Image", append(make([]byte, 0x38), "ARM\x64"...)): "",
	} {
		request := Request{Identity: image.KernelIdentity(""), Origin: Origin{System: "linux", Host: "board", Release: "6.1.0"}}
		found := newLocator(t, Options{Kernel: kernel}).Find(t.Context(), request)
		testenv.Equal(t, kernel, found.Kallsyms, want)
		testenv.Equal(t, kernel+": a warning", len(found.Warnings) > 0, want == "")
		for _, warning := range found.Warnings {
			testenv.Equal(t, warning.Error(), errors.Is(warning, ErrBootImage), true)
		}
	}
}
