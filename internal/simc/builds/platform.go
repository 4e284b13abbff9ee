package builds

import (
	"bytes"
	"cmp"
	"debug/elf"
	"debug/macho"
	"encoding/binary"
	"errors"
	"strings"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// headerBytes reaches past the architecture in the header of either format.
const headerBytes = 20

var (
	elfArchitectures   = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64", elf.EM_386: "386", elf.EM_ARM: "arm", elf.EM_RISCV: "riscv64", elf.EM_PPC64: "ppc64le"}
	machoArchitectures = map[macho.Cpu]string{macho.CpuAmd64: "amd64", macho.CpuArm64: "arm64"}
)

// platformOf reads from the start of a program what it runs on.
func platformOf(header []byte) (sim.Platform, error) {
	const elfMachineAt, machoCPUAt = 18, 4
	switch {
	case bytes.HasPrefix(header, []byte("#!")):
		return "", errors.New("the program is a script: give SimC's own executable, with any libraries beside it")
	case len(header) < headerBytes:
	case bytes.HasPrefix(header, []byte(elf.ELFMAG)):
		var order binary.ByteOrder = binary.LittleEndian
		if elf.Data(header[elf.EI_DATA]) == elf.ELFDATA2MSB {
			order = binary.BigEndian
		}
		machine := elf.Machine(order.Uint16(header[elfMachineAt:]))
		return sim.NewPlatform("linux", cmp.Or(elfArchitectures[machine], strings.ToLower(strings.TrimPrefix(machine.String(), "EM_")))), nil
	case binary.LittleEndian.Uint32(header) == macho.Magic64:
		cpu := macho.Cpu(binary.LittleEndian.Uint32(header[machoCPUAt:]))
		return sim.NewPlatform("darwin", cmp.Or(machoArchitectures[cpu], cpu.String())), nil
	case binary.BigEndian.Uint32(header) == macho.MagicFat:
		return "", errors.New("the program is a universal binary: take the nodes' architecture out of it with `lipo -thin`")
	}
	return "", errors.New("the program is not an executable for Linux (ELF) or macOS (Mach-O)")
}
