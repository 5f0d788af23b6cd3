#!/usr/bin/env python3
"""Builds calls.c for each architecture, and steps through outer() under qemu-user.

NAME.gz is the program. NAME.samples.gz has, for each instruction that ran, what perf record --call-graph dwarf
would copy there: the mask of the registers, their values, the size of the stack, all as little-endian 64-bit
words, and then the stack. It needs Debian's qemu-user and cross compilers.
"""
import gzip
import os
import socket
import struct
import subprocess
import tempfile
import time

HERE = os.path.dirname(os.path.abspath(__file__))
TABLES, EXIDX = "-fasynchronous-unwind-tables", "-funwind-tables"


def same(count):
    return {number: number for number in range(count)}


# For each emulator: the byte order, the word size, gdb's number for each of perf's registers, and perf's SP and PC.
MACHINES = {
    "x86_64": ("little", 8, {**same(8), 8: 16, **{16 + i: 8 + i for i in range(8)}}, 7, 8),
    "i386": ("little", 4, dict(enumerate([0, 3, 1, 2, 6, 7, 5, 4, 8])), 7, 8),
    "aarch64": ("little", 8, same(33), 31, 32),
    "arm": ("little", 4, same(16), 13, 15),
    "s390x": ("big", 8, {**{i: 2 + i for i in range(16)}, **{16 + i: 35 + i for i in range(16)}, 33: 1}, 15, 33),
    "ppc64le": ("little", 8, {**same(32), 32: 64, 36: 67}, 1, 32),
    "ppc64": ("big", 8, {**same(32), 32: 64, 36: 67}, 1, 32),
    "riscv64": ("little", 8, {**same(32), 0: 32}, 2, 0),
}
BUILDS = {
    "x86_64": ("x86_64", "x86_64-linux-gnu-gcc", TABLES),
    "i386": ("i386", "x86_64-linux-gnu-gcc", "-m32", TABLES),
    "aarch64": ("aarch64", "aarch64-linux-gnu-gcc", TABLES),
    "thumb-dwarf": ("arm", "arm-linux-gnueabihf-gcc", "-g1"),
    "thumb-exidx": ("arm", "arm-linux-gnueabihf-gcc", EXIDX),
    "arm-exidx": ("arm", "arm-linux-gnueabihf-gcc", "-marm", EXIDX),
    "arm-apcs": ("arm", "arm-linux-gnueabihf-gcc", "-marm", "-mapcs-frame", "-fno-omit-frame-pointer", EXIDX),
    "s390x": ("s390x", "s390x-linux-gnu-gcc", TABLES),
    "ppc64le": ("ppc64le", "powerpc64le-linux-gnu-gcc", TABLES),
    "ppc64": ("ppc64", "powerpc64le-linux-gnu-gcc", "-mbig-endian", "-mabi=elfv2", TABLES),
    "riscv64": ("riscv64", "riscv64-linux-gnu-gcc", TABLES),
}


class Debugger:
    """A client of gdb's remote protocol."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        while self.socket.connect_ex(path):
            time.sleep(0.05)
        self.ask("qXfer:features:read:target.xml:0,100")  # without this, qemu gives no single registers

    def ask(self, question):
        self.socket.sendall(b"+$%s#%02x" % (question.encode(), sum(question.encode()) % 256))
        answer = b""
        while answer[-3:-2] != b"#":
            answer += self.socket.recv(1 << 16)
        return answer[answer.index(b"$") + 1:-3].decode()


def samples(debugger, machine, outer):
    """Yields the samples from outer's first instruction until it has returned."""
    order, word_size, numbers, sp, pc = MACHINES[machine]
    top = None
    while True:
        registers = {ours: int.from_bytes(bytes.fromhex(debugger.ask(f"p{numbers[ours]:x}"))[:word_size], order)
                     for ours in sorted(numbers)}
        if registers[pc] == outer:
            if top:
                return
            top = registers[sp] + 160  # s390x saves registers that far up
        if top:
            stack = b"".join(bytes.fromhex(debugger.ask(f"m{at:x},{min(1024, top - at):x}")) for at in range(registers[sp], top, 1024))
            words = [sum(1 << number for number in registers), *registers.values(), len(stack)]
            yield struct.pack(f"<{len(words)}Q", *words) + stack
        debugger.ask("s")


def save(name, data):
    with open(os.path.join(HERE, name), "wb") as file:
        file.write(gzip.compress(data, mtime=0))


for name, (machine, compiler, *flags) in BUILDS.items():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([compiler, "-O2", *flags, "-static", "-nostdlib", "-fno-pie", "-fno-stack-protector",
                        f"-ffile-prefix-map={HERE}=.", "-Wl,-z,max-page-size=4096,--defsym=__aeabi_unwind_cpp_pr0=0",
                        "-Wl,--defsym=__aeabi_unwind_cpp_pr1=0", "calls.c", "-o", f"{folder}/calls"], cwd=HERE, check=True)
        symbols = subprocess.run(["readelf", "-sW", "calls"], cwd=folder, capture_output=True, text=True).stdout
        fields = next(line.split() for line in symbols.splitlines() if line.endswith(" outer"))
        outer = int(fields[1], 16) & (~1 if machine == "arm" else ~0)
        outer += 8 * ("8]" in fields)  # PowerPC's local entry point
        with subprocess.Popen([f"qemu-{machine}", "-g", "socket", "./calls"], cwd=folder, env={"PATH": "/usr/bin", "PADDING": 200 * "x"}) as qemu:
            try:
                save(f"{name}.samples.gz", b"".join(samples(Debugger(f"{folder}/socket"), machine, outer)))
            finally:
                qemu.kill()
        with open(f"{folder}/calls", "rb") as program:
            save(f"{name}.gz", program.read())
