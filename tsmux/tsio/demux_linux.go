package tsio

import (
	"os"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/oddci/oddci/tsmux"
)

// pesFilter is struct dmx_pes_filter_params of linux/dvb/dmx.h. It has 20 bytes on every architecture.
type pesFilter struct {
	pid                           uint16
	_                             uint16
	input, output, pesType, flags uint32
}

const (
	dmxInFrontend     = 0
	dmxOutTSDemuxTap  = 3 // whole packets, to this file and not to dvr0
	dmxPESOther       = 20
	dmxImmediateStart = 4
)

type demuxRequests struct{ setPESFilter, setBufferSize, addPID, removePID uintptr }

// requestsFor returns an architecture's ioctl numbers:
//
//	direction:2 size:14 'o':8 number:8   none is 0, write is 1
//	direction:3 size:13 'o':8 number:8   on MIPS and POWER, where none is 1 and write is 4
func requestsFor(arch string) demuxRequests {
	var none, write uintptr = 0, 1 << 30
	if strings.HasPrefix(arch, "mips") || strings.HasPrefix(arch, "ppc") {
		none, write = 1<<29, 4<<29
	}
	const dvb, pidSize = 'o' << 8, 2 << 16
	return demuxRequests{
		setPESFilter:  write | unsafe.Sizeof(pesFilter{})<<16 | dvb | 44,
		setBufferSize: none | dvb | 45,
		addPID:        write | pidSize | dvb | 51,
		removePID:     write | pidSize | dvb | 52,
	}
}

type kernelDemux struct {
	*os.File
	requests demuxRequests
}

func openDemuxDevice(path string) (demuxDevice, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	return kernelDemux{file, requestsFor(runtime.GOARCH)}, err
}

func (d kernelDemux) start(pid tsmux.PID) error {
	// The size can be set only before the filter starts. A driver that refuses it has a buffer of its own.
	_ = withDescriptor(d, func(fd uintptr) error { return unix.IoctlSetInt(int(fd), uint(d.requests.setBufferSize), demuxBuffer) })
	filter := pesFilter{pid: uint16(pid), input: dmxInFrontend, output: dmxOutTSDemuxTap, pesType: dmxPESOther, flags: dmxImmediateStart}
	return d.ioctl(d.requests.setPESFilter, unsafe.Pointer(&filter))
}

func (d kernelDemux) add(pid tsmux.PID) error {
	err := d.ioctl(d.requests.addPID, unsafe.Pointer(&pid))
	if err != nil {
		// The kernel keeps a PID in the filter's list even if its feed did not start.
		_ = d.remove(pid)
	}
	return err
}

func (d kernelDemux) remove(pid tsmux.PID) error {
	return d.ioctl(d.requests.removePID, unsafe.Pointer(&pid))
}

func (d kernelDemux) ioctl(request uintptr, argument unsafe.Pointer) error {
	return withDescriptor(d, func(fd uintptr) error {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(argument)); errno != 0 {
			return errno
		}
		return nil
	})
}
