package symbol

import (
	"debug/elf"
	"strings"

	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// targetOf returns the machine that uname calls arch. uname does not tell the byte
// order of MIPS, which matters little: a toolchain's gprof reads both.
func targetOf(arch string) symtab.Target {
	const bits32, bits64, little, big = elf.ELFCLASS32, elf.ELFCLASS64, elf.ELFDATA2LSB, elf.ELFDATA2MSB
	for _, known := range []struct {
		prefix  string
		class   elf.Class
		data    elf.Data
		machine elf.Machine
	}{
		{"aarch64_be", bits64, big, elf.EM_AARCH64}, {"aarch64", bits64, little, elf.EM_AARCH64}, {"arm64", bits64, little, elf.EM_AARCH64},
		{"armv7b", bits32, big, elf.EM_ARM}, {"arm", bits32, little, elf.EM_ARM},
		{"i386", bits32, little, elf.EM_386}, {"i586", bits32, little, elf.EM_386}, {"i686", bits32, little, elf.EM_386},
		{"ppc64le", bits64, little, elf.EM_PPC64}, {"ppc64", bits64, big, elf.EM_PPC64}, {"ppc", bits32, big, elf.EM_PPC},
		{"riscv64", bits64, little, elf.EM_RISCV}, {"riscv32", bits32, little, elf.EM_RISCV},
		{"s390x", bits64, big, elf.EM_S390}, {"loongarch64", bits64, little, elf.EM_LOONGARCH},
		{"mips64", bits64, little, elf.EM_MIPS}, {"mips", bits32, little, elf.EM_MIPS},
	} {
		if strings.HasPrefix(arch, known.prefix) {
			return symtab.Target{Class: known.class, Data: known.data, Machine: known.machine}
		}
	}
	return symtab.DefaultTarget
}

// assumeTarget gives a machine to a table that no ELF file gave one, as that of
// kallsyms. A cross toolchain's gprof refuses the companion of another machine.
func (n *Named) assumeTarget(target symtab.Target) {
	if n.files.Image != "" && n.files.Kallsyms == "" {
		return
	}
	load := n.Image.Symbols
	n.Image.Symbols = func() (*symtab.Table, error) {
		shared, err := load()
		if err != nil {
			return nil, err
		}
		table := *shared
		table.Target = target
		return &table, nil
	}
}
