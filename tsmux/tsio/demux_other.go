//go:build !linux

package tsio

import "errors"

func openDemuxDevice(string) (demuxDevice, error) {
	return nil, errors.New("DVB devices are read on Linux only")
}
